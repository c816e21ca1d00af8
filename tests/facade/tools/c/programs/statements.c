#include "check.h"

static int few(int value)
{
    int sum = 0;
    switch (value) {
    case 1:
        sum += 1;
        __attribute__((fallthrough));
    default:
        sum += 10;
    case -2:
        sum += 100;
        break;
    case 3: {
        int inner = 7;
        return inner;
    }
    }
    return sum;
}

static int dense(int8_t value)
{
    switch (value) {
    case -3: return 1;
    case -2: return 2;
    case -1: case 0: return 3;
    case 2: return 4;
    case 3: return 5;
    case 4: return 6;
    }
    return 0;
}

static int sparse(uint32_t value)
{
    switch (value) {
    case 0: return 1;
    case 100: return 2;
    case 1000: return 3;
    case 0x10000: return 4;
    case 0x10064: return 5;
    case 0x80000000: return 6;
    case -1: return 7;
    default: return 0;
    }
}

static void duff(uint8_t *to, const uint8_t *from, int count)
{
    int rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { *to++ = *from++;
    case 3:      *to++ = *from++;
    case 2:      *to++ = *from++;
    case 1:      *to++ = *from++;
            } while (--rounds > 0);
    }
}

static int loops(void)
{
    int sum = 0, i = 0;
    for (int j = 0; j < N(10); j++) {
        switch (j & 3) {
        case 0: continue;
        case 1: break;
        default: sum += j;
        }
        if (j == 7)
            break;
        sum += 100;
    }
    do {
        if (++i & 1)
            continue;
        sum += 1000;
    } while (i < N(5));
    while (zero)
        sum = 0;
    for (;;)
        if (i++ > 6)
            return sum + i;
}

static int into_a_loop(int start)
{
    int trail = 0, i = start;
    if (start)
        goto middle;
    for (; i < 3; i++) {
        trail = trail * 10 + 1;
    middle:
        trail = trail * 10 + 2;
        if (trail > 999)
            goto out;
    }
out:
    return trail;
}

static int initialised_each_time(void)
{
    int sum = 0, turns = 0;
again:;
    uint8_t cells[3] = {1};
    int fresh = 5;
    sum += cells[0] + cells[2] + fresh;
    cells[2] = fresh = 50;
    if (++turns < N(3))
        goto again;
    return sum;
}

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static bool is_odd(unsigned n);
static bool is_even(unsigned n) { return n == 0 || is_odd(n - 1); }
static bool is_odd(unsigned n) { return n != 0 && is_even(n - 1); }

static int trail;
static int mark(int digit) { return trail = trail * 10 + digit; }
static int second(int a, int b) { return (void)a, b; }

static void order_of_calls(void)
{
    int cells[2];
    second(mark(1), mark(2));
    cells[mark(3) & 1] = mark(4);
    CHECK(trail == 2134 && cells[1] == 2134);
}

static void checks(void)
{
    CHECK(few(N(1)) == 111 && few(N(9)) == 110 && few(N(-2)) == 100 && few(N(3)) == 7);
    int digits = 0;
    for (int8_t value = N(-4); value <= 5; value++)
        digits = digits * 2 + dense(value);
    CHECK(digits == 256 + 2 * 128 + 3 * 64 + 3 * 32 + 4 * 8 + 5 * 4 + 6 * 2);
    CHECK(sparse(N(100)) == 2 && sparse(N(0x10064)) == 5 && sparse(N(-1)) == 7);
    CHECK(sparse(N(0x80000000)) == 6 && sparse(N(0x20000)) == 0);
    for (int count = 1; count <= 9; count++) {
        uint8_t copy[10] = {0};
        duff(copy, (const uint8_t *)"123456789", count);
        CHECK(copy[0] == '1' && copy[count - 1] == '0' + count && copy[count] == 0);
    }
    CHECK(loops() == 2526);
    CHECK(into_a_loop(N(0)) == 1212 && into_a_loop(N(1)) == 212);
    CHECK(initialised_each_time() == 18);
    CHECK(fibonacci(N(10)) == 55 && is_even(N(10)) && is_odd(N(7)));
    if (N(1))
        if (zero)
            CHECK(false);
        else
            order_of_calls();
    CHECK(trail != 0);
}
