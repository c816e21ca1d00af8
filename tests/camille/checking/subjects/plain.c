/* No pointers and no tables, so that the checker's claims cover all that this code does. */
#include <camille.h>
#include <stdint.h>

static uint16_t total = 7;
static volatile uint8_t gap[64] = {1}; /* Its end is beyond the reach of a base, so it takes `sts`. */
static uint8_t calls;

static uint16_t descend(uint8_t depth, uint16_t value)
{
    calls++;
    if (depth == 0) {
        return value;
    }
    return descend(depth - 1, value * 3) ^ descend(depth / 2, value + depth);
}

static uint32_t crowd(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e, uint32_t f)
{
    uint32_t g = a ^ f, h = b + e;

    if (calls++ & 1) {
        return crowd(f, e, d, c, b, a) + 1;
    }
    for (uint8_t round = calls & 3; round < 5; round++) {
        a += b ^ g;
        c -= d | h;
        e ^= f + a;
        g += c;
        h -= e;
    }
    return a + b + c + d + e + f + g + h;
}

uint32_t bench(uint16_t seed)
{
    gap[63] = 0;
    gap[63] = 0;
    total += descend(seed & 3, seed);
    uint32_t wide = seed / (calls | 1) * 0x9E3779B9;
    return crowd(wide, wide + total, wide - calls, ~wide, wide ^ seed, wide << 1);
}
