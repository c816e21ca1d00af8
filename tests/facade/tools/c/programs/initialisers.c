#include "check.h"

struct inner { uint8_t a[2]; int b; };
struct outer { char name[4]; struct inner parts[2]; long tail; };
union either { uint8_t small; uint32_t large; };

#define ELIDED {"ab", 1, 2, 3, {{4}, 5}, 6}
#define DESIGNATED {.tail = 6, .parts[1].a[0] = 4, 0, 5, .name = {'a', 'b'}, 1, 2, 3}
#define OVERRIDDEN {"xyz", {{{9, 9}, 9}, {{9, 9}, 9}}, .name = "ab", {1, 2, 3, [1] = {{4}, 5}}, 6}
static const uint8_t image[] = {'a', 'b', 0, 0, 1, 2, 3, 0, 4, 0, 5, 0, 6, 0, 0, 0};

static struct outer outers[] = {ELIDED, DESIGNATED, OVERRIDDEN};
static const int sparse[] = {[5] = 50, 60, [1] = -10, 20};
static const int8_t cube[][2][3] = {1, 2, 3, 4, 5, 6, {{7}, {8, 9}}, [2][1][2] = 10, {}};
static union either first = {0x12}, chosen = {.large = 0x12345678};
static union either changed = {.large = 0x12345678, .small = 1};
static const char exact[3] = "abc", padded[6] = {"ab"}, words[][4] = {"one", "two"};
static const char escapes[] = "\1" "23\x4" "1\n\\\"'?\0z";
static int braced = {7}, folded = sizeof image * 2 + (1 ? 3 : 4) - (uint8_t)257;
static struct inner cast = (struct inner){{1, 2}, 3};

static int cells[4] = {1, 2, 3, 4};
static int *const pointers[] = {cells, cells + 2, &cells[4], NULL, &outers[1].parts[1].b};
static const char *names[] = {"zero", "one", "two" + 1, words[1], &exact[2]};
static const int *literal = (const int[]){11, 22};
static const struct ring { const struct ring *next; int value; } ring[2] = {
    {&ring[1], 1},
    {ring, 2},
};

static void statics(void)
{
    for (size_t i = 0; i < COUNT(outers); i++)
        CHECK(memcmp(&outers[i], image, sizeof image) == 0);
    CHECK(COUNT(sparse) == 7 && sparse[N(2)] == 20 && sparse[N(3)] == 0 && sparse[N(6)] == 60);
    CHECK(COUNT(cube) == 4 && cube[N(0)][1][2] == 6 && cube[N(1)][1][1] == 9);
    CHECK(cube[1][N(0)][1] == 0 && cube[2][1][N(2)] == 10);
    CHECK(first.large == 0x12 && chosen.small == 0x78 && braced == 7 && folded == 34);
    CHECK(changed.large == 1);
    CHECK(exact[N(2)] == 'c' && padded[N(5)] == 0 && words[N(1)][2] == 'o' && cast.b == 3);
    CHECK(sizeof escapes == 13 && memcmp(escapes, "\00123\0041\012\134\042\047\077\000z", 13) == 0);
    CHECK(*pointers[N(1)] == 3 && pointers[2][-1] == 4 && !pointers[N(3)] && *pointers[4] == 5);
    CHECK(*names[N(2)] == 'w' && *names[N(3)] == 't' && *names[N(4)] == 'c');
    CHECK(literal[N(1)] == 22 && ring[N(0)].next->next->next->value == 2);
    CHECK(sizeof "é" == 3 && (uint8_t)"\u00e9"[N(1)] == 0xA9);
}

static int total(const int *values, int count)
{
    return count ? *values + total(values + 1, count - 1) : 0;
}

/* Each turn spoils its objects, and the next must find them whole again. */
static void locals(void)
{
    for (int turn = 0; turn < N(2); turn++) {
        struct outer a = ELIDED, b = DESIGNATED, c = OVERRIDDEN;
        int computed[4] = {turn + 1, [2] = a.parts[0].b};
        uint8_t table[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
        char text[] = "hi", room[5] = "hi";
        int *scalar = &(int){N(5)};
        CHECK(!memcmp(&a, image, 16) && !memcmp(&b, image, 16) && !memcmp(&c, image, 16));
        CHECK(total(computed, 4) == turn + 4 && table[N(9)] == 10 && table[N(11)] == 0);
        CHECK(sizeof text == 3 && text[1] == 'i' && room[N(4)] == 0 && ++*scalar == 6);
        CHECK(total((int[]){1, turn, 3}, 3) == 4 + turn);
        memset(&a, 0xFF, 16);
        b = c = a;
        computed[3] = table[11] = text[1] = room[4] = 1;
    }
}

/* Such a table needs no copy in the frame. */
static uint32_t from_a_long_table(int index)
{
    const uint32_t table[40] = {1, 2, 3, 4, 5, 6, 7, 8, 9, [39] = 40};
    return table[index];
}

static void checks(void)
{
    statics();
    locals();
    CHECK(from_a_long_table(N(39)) == 40);
}
