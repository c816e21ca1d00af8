#include "check.h"

struct flags { unsigned ready : 1, mode : 3; int level : 4; bool on : 1; };
struct across { uint8_t a : 5, b : 7; uint32_t c : 32; int32_t d : 20; uint16_t e : 16; };
struct gaps { uint8_t a : 2, : 3, b : 1, : 0, c : 4; uint8_t whole; uint8_t d : 1; };
struct mixed { const char *name; uint8_t low : 4, high : 4; };
struct wide { uint32_t u : 20, v : 24; int32_t s : 18, t : 22; };
union byte { struct { uint8_t low : 4, high : 4; } halves; uint8_t all; unsigned three : 3; };

_Static_assert(sizeof(struct flags) == 2 && sizeof(struct across) == 10, "bits run on");
_Static_assert(sizeof(struct gaps) == 4 && offsetof(struct gaps, whole) == 2, "up to a byte");
_Static_assert(sizeof(union byte) == 1, "the declared type does not count");

static const struct across fixed = {0x15, 0x6A, 0x89ABCDEF, -2, 0xBEEF};
static const uint8_t image[] = {0x55, 0xFD, 0xDE, 0xBC, 0x9A, 0xE8, 0xFF, 0xFF, 0xEF, 0xBE};

static void checks(void)
{
    struct flags flags = {N(1), N(13), N(-3), N(4)};
    CHECK(flags.ready == 1 && flags.mode == 5 && flags.level == -3 && flags.on == 1);
    CHECK(flags.mode - 6 < 0 && (flags.mode += 4) == 1 && flags.ready++ == 1 && !flags.ready);
    CHECK((flags.level = N(8)) == -8 && --flags.level == 7 && *(uint8_t *)&flags == 0x72);

    struct across built = {0}, *p = &built;
    p->e = N(0xBEEF);
    p->c = N(0x89ABCDEF);
    p->d = N(-2);
    p->b = N(0xEA);
    p->a = N(0x15);
    CHECK(memcmp(&fixed, image, 10) == 0 && memcmp(p, image, 10) == 0);
    CHECK(p->b == 0x6A && p->c == 0x89ABCDEF && p->d == -2 && p->e > 0 && fixed.c == p->c);

    /* A field wider than int keeps its own width in arithmetic. */
    struct wide w = {N(0xF1234), N(0xFFFFFF), N(-3), N(-5)};
    CHECK((uint32_t)(w.u << 4) == 0x12340 && (uint32_t)~w.u == 0xEDCB && -w.v == 1);
    CHECK((uint32_t)(w.u + w.u) == 0xE2468 && w.u + 0xF0000UL == 0x1E1234 && w.v + 1 == 0);
    CHECK((uint32_t)(w.u + w.v) == 0xF1233 && (uint32_t)(w.u * 16u) == 0x12340 && w.v == -1);
    CHECK(w.s > w.u && w.t < w.u && w.s < 0u && w.s * w.t == 15 && w.s >> 1 == -2);
    CHECK((uint32_t)(N(0) ? w.u : -1) == 0xFFFFF && (uint32_t)(w.s / w.u) == 1);
    CHECK((w.u += w.u) == 0xE2468 && ++w.v == 0 && (uint32_t)(w.v-- - 1) == 0xFFFFFF);
    switch (w.v) {
    case -1:
        break;
    default:
        CHECK(false);
    }

    static struct gaps gaps = {3, 1, 9, 0xAA, .d = 1};
    CHECK(memcmp(&gaps, "\x23\x09\xAA\x01", 4) == 0);

    union byte byte = {.all = N(0xA7)};
    struct mixed mixed[2] = {[1] = {"m", byte.halves.high, byte.three}};
    CHECK(mixed[N(1)].low == 10 && mixed[1].high == 7 && *mixed[1].name == 'm');
}
