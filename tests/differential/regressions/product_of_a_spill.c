/* A product with a spilled operand was lost when r0 was borrowed for it. */
#include <stdint.h>
#include <string.h>
static int16_t g0[35];
static int8_t g1[8] = {(-90), 92, 50, 0, 13, (-13), (-1), 16};
static const uint8_t table[] = {242, 0, 128, 53, 144, 0, 0, 0, 128, 0, 85, 86, 247, 81, 128, 127, 0, 1, 64, 163, 218, 238, 169, 152, 0, 10, 7, 254, 0, 75, 0, 255, 127, 49, 255, 76, 127, 128, 3, 228, 40, 137, 127, 128, 190, 0, 0, 246, 214, 255, 0, 46, 127, 63, 0, 0, 0, 234, 15, 0, 129, 2, 8, 127, 0, 170, 128, 118, 0, 255, 10, 232, 0, 127, 1, 72, 0, 127, 64, 57, 54, 1, 255, 156, 254, 193, 255, 127, 251, 235, 128, 199, 96, 0, 254, 8, 0, 54, 7, 0, 2, 129, 0, 84, 51, 117, 235, 255, 8, 0, 190, 255, 176, 0, 130, 127, 1, 8, 1, 127, 3, 255, 255, 255, 217, 2, 182, 127, 43, 201, 0, 0, 254, 0, 9, 63, 91, 59, 255, 255, 107, 0, 255, 2, 255, 29, 64, 189, 224, 8, 127, 255, 128, 188, 255, 77, 0, 1, 232, 10, 127, 15, 232, 196, 234, 7, 55, 0, 255, 255, 190, 232, 1, 64, 127, 11, 2, 8, 0, 3, 196, 63, 255, 47, 255, 110, 26, 64, 8, 161, 232, 255, 150, 89, 232, 255, 0, 0, 100, 0, 144, 0, 7, 0, 128, 16, 63, 64, 107, 100, 64, 104, 47, 63, 232, 123, 63, 24, 111, 255, 0, 151, 140, 232, 165, 230, 230, 8, 0, 16, 205, 15, 111, 254, 0, 16, 38, 121, 255, 3, 100, 224, 0, 254, 0, 41, 255, 128, 1, 255, 59, 0, 228, 238, 16, 158};
static uint16_t g2 = 16371u;
struct record { int8_t x; int16_t items[2]; uint8_t y; };
static struct record records[3] = {0, 31, 0, (-128), 1, (-128), 97, 0, 16, (-38), 66, 0};
static struct record turned(struct record r) {
    r.x ^= r.items[1];
    return r;
}
struct node { uint16_t value; struct node *next; };
static struct node nodes[3] = {{7, &nodes[2]}, {300, 0}, {9, &nodes[1]}};
static uint8_t f3(int32_t x4) {
    return (((uint32_t)x4 + (-1)) / (-16));
}
static uint16_t f5(int16_t x6, int8_t *p7) {
    g2--;
    x6 += (x6 ^ ((g2 > 84) ? g2 : 84));
    uint32_t digest = 0;
    digest -= x6;
    return digest;
}
uint32_t bench(uint16_t seed) {
    uint32_t v8 = seed * 1223702573ul;
    uint32_t v9 = seed * 3662981494ul;
    uint32_t v10 = seed * 3537909165ul;
    int16_t v11 = seed * 361362575ul;
    uint32_t v12 = seed * 647614272ul;
    uint32_t v13 = seed * 2400906200ul;
    int32_t v14 = seed * 2175296859ul;
    uint32_t v15 = seed * 653898845ul;
    uint32_t v16 = seed * 1853394472ul;
    uint32_t v17 = seed * 1168335100ul;
    int16_t n19 = (v9 & 3);
    for (int16_t i18 = 0; i18 != n19; ++i18) {
        uint32_t n20 = n19 + 1;
        do {
            v11 ^= ((!i18) << i18);
        } while (--n20);
    }
    (&v10)[0] += g1[n19];
    g0[n19] -= (((uint16_t)n19 << ((16 - (15 - n19)) & 15)) ^ ((uint16_t)n19 >> (15 - n19)));
    uint16_t v21 = f5((-2982), (g1 + 1));
    v17 ^= v21;
    int16_t n23 = 1;
    uint16_t n24 = 0;
    for (uint32_t i22 = n23; i22-- > 0;) {
        if (((v13 & 32768ul) == 0)) break;
        records[(n24 >> 5)].x *= v17;
        uint32_t v25 = v13;
        v13 = v8;
        v8 = v25;
    }
    nodes[n23].value |= ((records[(n19 >> 5)].items[n23] > 8u) ? records[(n19 >> 5)].items[n23] : 8u);
    uint32_t digest = 0;
    digest -= g2;
    digest += seed;
    digest += v8;
    digest += v9;
    digest += v10;
    digest -= v11;
    digest -= v12;
    digest -= v13;
    digest += v14;
    digest += v15;
    digest ^= v16;
    digest -= v17;
    digest += v21;
    for (uint8_t i = 0; i < 35; i++) digest = digest * 31 + g0[i];
    for (uint8_t i = 0; i < 8; i++) digest = digest * 31 + g1[i];
    for (uint8_t i = 0; i < 3; i++) digest = digest * 31 + records[i].x;
    for (uint8_t i = 0; i < 3; i++) for (uint8_t j = 0; j < 2; j++) digest = digest * 31 + records[i].items[j];
    for (uint8_t i = 0; i < 3; i++) digest = digest * 31 + records[i].y;
    for (uint8_t i = 0; i < 3; i++) digest = digest * 31 + nodes[i].value;
    return digest;
}
