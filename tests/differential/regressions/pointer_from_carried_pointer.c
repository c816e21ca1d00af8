/* A loop's pointer started from another that the same loop carries. */
#include <stdint.h>
static const int32_t table[8] = {1129626827l, 65535l, 1000l};
static uint16_t matrix[4][4] = {65408u, 27250u};
static uint16_t f4(uint16_t n7, uint8_t x5, const int32_t *p6, uint8_t depth) {
    uint8_t n9 = (n7 & 3);
    uint16_t n10 = n9;
    for (uint16_t i8 = 0; i8 < n9; i8++) {
        matrix[i8][n10] = p6[i8];
    }
    uint16_t v11 = depth ? f4(n7, x5, p6, depth - 1) : 1;
    uint32_t digest = 0;
    return digest;
}
uint32_t bench(uint16_t seed) {
    uint16_t v15 = f4(7, 147, table, 2);
    uint32_t digest = 0;
    return digest;
}
