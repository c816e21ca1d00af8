/* Arguments on the stack, and more live values than registers, one of which is an index. */
#include <camille.h>

static uint8_t table[6];

// call: crowd 1 2 3 4 5 0|5|6|7|255
uint32_t crowd(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e, uint8_t i)
{
    uint32_t f = a ^ e, g = b + d;

    table[i] = 1;
    for (uint8_t round = 0; round < i; round++) {
        a += b ^ f;
        c -= d | g;
        e ^= a;
        f += c;
        g -= e;
    }
    return a + b + c + d + e + f + g + table[i]++;
}

// call: divide 100|4000000000 0|3|17
uint8_t divide(uint32_t a, uint16_t b) { return table[a / b] + table[a % 6]; }
