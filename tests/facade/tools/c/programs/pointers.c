#include "check.h"

typedef uint8_t matrix[4][4];
struct record { uint8_t key; uint32_t value; };

static const uint16_t constants[] = {1, 2, 3, 4};
static CAMILLE_PERSISTENT uint16_t lasting[] = {1, 2, 3, 4};
static uint16_t variables[] = {1, 2, 3, 4};

static int backwards(const uint16_t *first, const uint16_t *end)
{
    int digits = 0;
    for (const uint16_t *at = end - 1; at >= first; at--)
        digits = digits * 10 + *at;
    return digits;
}

static void arithmetic(void)
{
    uint16_t local[] = {1, 2, 3, 4}, *p = local + N(2), *end = &local[4];
    int8_t back = N(-2);
    CHECK(p[-1] == 2 && *(p + back) == 1 && 1[p] == 4 && *(1 + p) == 4 && p[N(-1L)] == 2);
    CHECK(end - p == 2 && p - end == -2 && p < end && p <= p && end != p && p + 2 == end);
    CHECK(*p++ == 3 && *--p == 3 && (*p)++ == 3 && *(p -= 2u) == 1 && *(p += (uint8_t)2) == 4);
    CHECK((char *)end - (char *)local == 8 && (uintptr_t)end - (uintptr_t)local == 8);
    CHECK(local + N(20000) > end && (uint8_t *)local + N(40000L) > (uint8_t *)end);
    uint16_t *one_based = local - 1;
    CHECK(one_based[N(1)] == 1 && one_based[4] == 4 && (&local)[0][1] == 2);
    CHECK(backwards(constants, constants + 4) == 4321 && backwards(local, end) == 4421);
    CHECK(backwards(lasting, lasting + 4) == 4321 && backwards(variables, variables) == 0);

    struct record records[3] = {{1, 10}, {2, 20}, {3, 30}}, *last = records + 2;
    CHECK(last - records == 2 && last[N(-1)].value == 20 && (--last)->key == 2);
}

static int trace(int size, int16_t (*rows)[3])
{
    int sum = 0;
    for (int i = 0; i < size; i++, rows++)
        sum += (*rows)[i];
    return sum;
}

static void ranks(void)
{
    int16_t grid[2][3][3];
    int16_t *flat = &grid[0][0][0];
    for (int i = 0; i < N(18); i++)
        flat[i] = i;
    CHECK(grid[N(1)][N(2)][N(0)] == 15 && *(*(*(grid + 1) + 1) + 1) == 13 && ***grid == 0);
    CHECK(sizeof grid[0] == 18 && sizeof **grid == 6 && trace(3, grid[N(1)]) == 39);
    CHECK(&grid[1][0] - &grid[0][0] == 3);
}

static void casts(void)
{
    uint8_t bytes[17];
    for (uint8_t i = 0; i < sizeof bytes; i++)
        bytes[i] = N(i);
    matrix *state = (matrix *)(bytes + 1);
    void *anything = bytes;
    CHECK((*state)[N(3)][N(2)] == 15 && ((uint32_t *)anything)[N(1)] == 0x07060504);
    CHECK(((struct record *)anything)[2].key == 10 && *(int8_t *)(anything + 3) == 3);
    uint32_t word = N(0xAABBCCDD);
    ((uint8_t *)&word)[N(2)] = 0;
    CHECK(word == 0xAA00CCDD);
}

static void pick(const uint16_t **out, int which)
{
    *out = which == 0 ? constants : which == 1 ? lasting : which == 2 ? variables : NULL;
}

static void exchange(int *a, int *b)
{
    int old = *a;
    *a = *b;
    *b = old;
}

static int of_parameters(int a, int b)
{
    exchange(&a, &b);
    return a - b;
}

static void indirection(void)
{
    const uint16_t *picked[4], **at = picked, ***outer = &at;
    for (int i = 0; i < N(4); i++)
        pick(&picked[i], i);
    CHECK(picked[0] != picked[1] && picked[1] != picked[2] && picked[2] == variables);
    CHECK(!picked[3] && NULL == picked[3] && picked[1] != 0 && (bool)picked[0]);
    ++*outer;
    CHECK((**outer)[2] == 3 && at - picked == 1 && of_parameters(N(1), N(5)) == 4);
}

static void checks(void)
{
    arithmetic();
    ranks();
    casts();
    indirection();
}
