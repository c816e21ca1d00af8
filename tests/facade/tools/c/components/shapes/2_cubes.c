#include "shapes.h"

CAMILLE_EXTENDS(square) struct cube { uint8_t faces; };
typedef struct cube cube;

static uint8_t calls;

static CAMILLE_METHOD int cube_area(const cube *self)
{
    calls++;
    return self->faces * shape_area(CAMILLE_SUPER(self));
}

static cube dice = {6};
static struct square tile;

int test_override(void)
{
    square_resize(&dice, (const uint8_t[]){2});
    shape_set_rate(&dice, 3);
    calls = 0;
    for (int i = 0; i < 3; i++) {
        calls += 10;
        CHECK(shape_price(&dice) == 72);
    }
    CHECK(calls == 33 && shape_rate(&dice) == 3);
    return 0;
}

int test_instances_of_another_extension(void)
{
    uint8_t side = 5;
    square_resize(&tile, &side);
    CHECK(shape_area(&tile) == 25 && shape_area(stock(3)) == 100 && !stock(4));
    return 0;
}

int test_pointers_in_a_struct(void)
{
    struct shape *(*find)(int) = stock;
    struct lot lot = {find(1), shape_area, "\1"};
    CHECK(appraise(&lot) == 10);
    char label[] = {2};
    lot.label = label;
    CHECK(appraise(&lot) == 11);
    return 0;
}
