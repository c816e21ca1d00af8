#include <limits.h>

#include "check.h"

#define IS_SIGNED(value) ((value) * 0 - 1 < 0)
#define HAS_TYPE(value, size, is_signed) \
    _Static_assert(sizeof(value) == (size) && IS_SIGNED(value) == (is_signed), #value)

HAS_TYPE(32767, 2, true);
HAS_TYPE(32768, 4, true);
HAS_TYPE(0x8000, 2, false);
HAS_TYPE(0100000, 2, false);
HAS_TYPE(0x10000, 4, true);
HAS_TYPE(0x80000000, 4, false);
HAS_TYPE(65536u, 4, false);
HAS_TYPE(1L + 1u, 4, true);
HAS_TYPE(1ul + 1, 4, false);
HAS_TYPE('a', 2, true);
HAS_TYPE(+(uint8_t)1, 2, true);
HAS_TYPE(+(unsigned short)1, 2, false);
HAS_TYPE(1 << 1L, 2, true);
HAS_TYPE(1L < 2L, 2, true);
HAS_TYPE(1 ? 1 : 1ul, 4, false);
HAS_TYPE(sizeof(char), 2, false);
HAS_TYPE(UINT_MAX, 2, false);
HAS_TYPE(INT_MIN, 2, true);
HAS_TYPE(LONG_MIN, 4, true);
HAS_TYPE(UINT8_MAX, 2, true);
HAS_TYPE(UINT32_C(1), 4, false);
_Static_assert(CHAR_MIN == -128 && SHRT_MAX == INT16_MAX && SIZE_MAX == 0xFFFF, "limits");
_Static_assert('\377' == -1 && '\x41' == 'A' && '\'' == 39 && 'ab' == 0x6162, "characters");
_Static_assert(0b101 == 5 && 017 == 15 && -7 / 2 == -3 && -7 % 2 == -1, "numbers");

static void promotions(void)
{
    uint8_t a = N(200), b = N(100);
    int8_t minus = N(-1);
    char plain = N(0x80);
    uint16_t large = N(0xFFFFu);
    CHECK(a + b == 300 && b - a == -100 && a * b == 20000);
    CHECK(~a == -201 && -a == -200 && a << 4 == 3200);
    CHECK(minus < a && minus == large && !(minus < 1u) && minus < 1L);
    CHECK(plain == -128 && plain >> 7 == -1);
    CHECK(large + 1 == 0 && large + 1L == 65536 && large * large == 1);
    CHECK((uint32_t)minus == 0xFFFFFFFF && (uint32_t)(uint16_t)minus == 0xFFFF);
    CHECK((zero ? large : minus) == 0xFFFFu && (zero ? a : minus) == -1);
}

static void conversions(void)
{
    int32_t wide = N(0x12348081);
    bool flag = N(0x100);
    CHECK((int8_t)wide == -127 && (uint8_t)wide == 0x81 && (int16_t)wide == -32639);
    CHECK(flag == 1 && (bool)(wide & 0x10000000) == 1 && (bool)zero == 0);
    flag++;
    CHECK(flag == 1);
    flag -= 1;
    CHECK(flag == 0);
    flag--;
    CHECK(flag == 1 && sizeof flag == 1);
}

static void assignments(void)
{
    uint8_t a = N(250);
    int8_t b = N(-128);
    uint16_t c;
    CHECK((a += 10) == 4 && a++ == 4 && --a == 4 && (a -= 5) == 255);
    CHECK((a /= -1) == 1 && (a <<= 8) == 0 && (a |= 0x1F0) == 0xF0 && (a %= 7) == 2);
    CHECK((b >>= 2) == -32 && (b /= 2u) == -16 && (b *= 9) == 112 && (b ^= -1) == -113);
    CHECK((c = a = N(0x1234)) == 0x34 && (c &= 0x0F) == 4);
}

static void division(void)
{
    int32_t a = N(-1000000);
    CHECK(N(-7) / 2 == -3 && N(-7) % 2 == -1 && N(7) / N(-2) == -3 && N(7) % N(-2) == 1);
    CHECK(a / 7 == -142857 && a % 7 == -1 && (uint32_t)a / 1000 == 4293967);
}

static void logic(void)
{
    int calls = 0;
    CHECK((N(2) && N(4)) == 1 && (zero || N(4)) == 1 && !N(9) == 0 && !!N(9) == 1);
    CHECK(!(zero && ++calls) && (N(1) || ++calls) && !(0 && ++calls) && calls == 0);
    CHECK((calls++, calls++, calls) == 2 && sizeof(calls++) == 2 && calls == 2);
    CHECK((zero ? calls++ : N(1) ? 5 : calls++) == 5 && calls == 2);
}

/* These constants have 64 bits, though only the low 32 ever count. */
static void long_decimals(void)
{
    uint32_t hash = 2166136261;
    int32_t least = -2147483648;
    hash = (hash ^ N('a')) * 16777619;
    CHECK(hash == 0xE40C292C && least == INT32_MIN);
    hash = N(-3) * 2654435761 + 1;
    CHECK(hash == 0x255992EE);
}

static void builtins(void)
{
    uint32_t word = N(0x00F0A180);
    CHECK(__builtin_bswap32(word) == 0x80A1F000 && __builtin_bswap16(word) == 0x80A1);
    CHECK(__builtin_popcountl(word) == 8 && __builtin_parity(word) == 0);
    CHECK(__builtin_clzl(word) == 8 && __builtin_clz(N(1)) == 15 && __builtin_ctz(word) == 7);
    CHECK(__builtin_expect(N(3), 0) == 3);
}

static void checks(void)
{
    promotions();
    conversions();
    assignments();
    division();
    logic();
    long_decimals();
    builtins();
}
