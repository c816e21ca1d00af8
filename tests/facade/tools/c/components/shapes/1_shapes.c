#include "shapes.h"

struct shape { uint8_t rate; };
struct square { uint8_t side; uint8_t history[2]; };

CAMILLE_BIND(shape_rate, CAMILLE_INLINE);
CAMILLE_BIND(square.resize, CAMILLE_STATIC);

int shape_area(const struct shape *self) { return 0; }
int shape_price(struct shape *self) { return shape_area(self) * self->rate; }
uint8_t shape_rate(struct shape *self) { return self->rate; }
void shape_set_rate(struct shape *self, uint8_t rate) { self->rate = rate; }
struct box shape_box(struct shape *self, uint8_t margin) { return (struct box){margin, self->rate}; }

CAMILLE_METHOD int square_area(const struct square *self) { return self->side * self->side; }

void square_resize(struct square *self, const uint8_t *side)
{
    self->history[self->rate++ & 1] = self->side;
    self->side = *side;
}

static struct shape point = {7};
static struct square row[] = {{.rate = 2, .side = 3}, {1, 4, {5, 6}}};
static CAMILLE_PERSISTENT struct square saved = {.side = 10};
static struct shape *const all[] = {&point, &row[0], &row[1], &saved, NULL};

struct shape *stock(int index) { return all[index]; }
int appraise(const struct lot *lot) { return lot->measure(lot->shape) + lot->label[0]; }

int test_first_values(void)
{
    CHECK(point.rate == 7 && row[0].rate == 2 && row[1].side == 4 && row[1].history[1] == 6);
    CHECK(saved.side == 10 && saved.rate == 0);
    CHECK(_Alignof(saved.side) == 1);
    return 0;
}

int test_dispatch(void)
{
    int total = 0;
    for (struct shape *const *each = all; *each; each++)
        total += shape_area(*each);
    CHECK(total == 125);
    CHECK(shape_price(&row[0]) == 18);
    CHECK(shape_box(&point, 3).height == 7 && shape_box(&point, 3).width == 3);
    return 0;
}

int test_pointers(void)
{
    struct square *square = &row[1];
    struct shape *shape = square;
    CHECK(shape == square && square == all[2] && square != all[1] && shape != NULL);
    CHECK((point.rate ? square : &point) == shape && (struct shape *)square == shape);
    (*shape).rate = 9;
    CHECK(row[1].rate == 9);
    struct box (*method)(struct shape *, uint8_t) = shape_box;
    CHECK(method(square, 1).height == 9);
    return 0;
}

int test_null(void) // traps: null reference
{
    struct square *none = NULL;
    return shape_area(none);
}

int test_index(void) // traps: out of bounds
{
    long far = 0x10000L + point.rate - 7;
    return row[far].side;
}
