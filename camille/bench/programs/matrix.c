/* Products and transposes of 8 by 8 matrices in Q8 fixed point. */
#include <stdint.h>
#include <string.h>

#define N 8

typedef int16_t matrix[N][N];

static matrix a, b, product;

static void multiply(matrix out, matrix left, matrix right)
{
    int i, j, k;

    for (i = 0; i < N; i++) {
        for (j = 0; j < N; j++) {
            int32_t sum = 0;
            for (k = 0; k < N; k++)
                sum += (int32_t)left[i][k] * right[k][j];
            out[i][j] = (int16_t)(sum >> 8);
        }
    }
}

static void transpose(matrix m)
{
    int i, j;

    for (i = 0; i < N; i++) {
        for (j = i + 1; j < N; j++) {
            int16_t t = m[i][j];
            m[i][j] = m[j][i];
            m[j][i] = t;
        }
    }
}

uint32_t bench(uint16_t seed)
{
    uint32_t sum = 0;
    int i, j;

    for (i = 0; i < N; i++) {
        for (j = 0; j < N; j++) {
            seed = seed * 25173u + 13849u;
            a[i][j] = (int)(seed >> 7) - 256;
            b[i][j] = (int)(seed >> 3 & 0xff) - 128;
        }
    }
    for (i = 0; i < 3; i++) {
        multiply(product, a, b);
        transpose(product);
        memcpy(a, product, sizeof a);
    }
    for (i = 0; i < N; i++)
        for (j = 0; j < N; j++)
            sum = 3 * sum + (uint16_t)a[i][j];
    return sum;
}
