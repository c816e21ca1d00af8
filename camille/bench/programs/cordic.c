/* Sine and cosine by CORDIC in Q14, and the length of each vector by an integer square root. */
#include <stdint.h>

#define STEPS 14
#define GAIN 9949        /* 0.607253 */
#define RIGHT_ANGLE 16384

/* atan(2^-i), with 65,536 to the turn. */
static const int16_t arctangents[STEPS] = {
    8192, 4836, 2555, 1297, 651, 326, 163, 81, 41, 20, 10, 5, 3, 1,
};

static void cordic(int16_t angle, int16_t *sine, int16_t *cosine)
{
    int16_t x = GAIN, y = 0;
    int flip = angle > RIGHT_ANGLE || angle < -RIGHT_ANGLE;

    if (flip) {
        angle = (int16_t)((uint16_t)angle + 0x8000u);
    }
    for (int i = 0; i < STEPS; ++i) {
        int16_t dx = y >> i, dy = x >> i;

        if (angle >= 0) {
            x -= dx;
            y += dy;
            angle -= arctangents[i];
        } else {
            x += dx;
            y -= dy;
            angle += arctangents[i];
        }
    }
    *cosine = flip ? -x : x;
    *sine = flip ? -y : y;
}

static uint16_t isqrt(uint32_t n)
{
    uint32_t root = 0, bit = 1UL << 30;

    while (bit > n) {
        bit >>= 2;
    }
    while (bit != 0) {
        if (n >= root + bit) {
            n -= root + bit;
            root = (root >> 1) + bit;
        } else {
            root >>= 1;
        }
        bit >>= 2;
    }
    return (uint16_t)root;
}

uint32_t bench(uint16_t seed)
{
    uint32_t total = 0;

    for (int n = 0; n < 48; ++n) {
        int16_t s, c;

        seed = seed * 25173u + 13849u;
        cordic((int16_t)seed, &s, &c);
        total += isqrt((int32_t)s * s + (int32_t)c * c);
        total = (total << 1 | total >> 31) ^ (uint16_t)s;
    }
    return total;
}
