#include "check.h"

struct point { int8_t x; int32_t y; };
struct shape {
    uint8_t kind;
    struct point corners[2];
    union {
        uint32_t word;
        uint8_t bytes[4];
        struct { uint16_t low, high; };
    };
};
struct span { uint8_t before; const char *text; uint16_t size; struct point *where; };
struct pair { struct span first, second; };
struct packet { uint8_t size; uint16_t words[]; };

#define OWN_OFFSETOF(type, member) ((size_t) & ((type *)0)->member)
_Static_assert(sizeof(struct shape) == 15 && sizeof(struct packet) == 1, "no padding");
_Static_assert(offsetof(struct shape, corners[1].y) == 7, "a member of an element");
_Static_assert(offsetof(struct shape, high) == 13, "an anonymous member");
_Static_assert(OWN_OFFSETOF(struct shape, corners[1].y) == 7, "the old way");

static struct point swapped(struct point p)
{
    p = (struct point){p.y, p.x};
    return p;
}

static struct point sum(struct point a, struct point b)
{
    return (struct point){.y = a.y + b.y, .x = a.x + b.x};
}

static struct span rest(struct span whole)
{
    whole.text++;
    whole.size--;
    return whole;
}

static struct span last(struct span whole) { return whole.size > 1 ? last(rest(whole)) : whole; }

static void plain(void)
{
    struct point a = {N(1), N(2)}, b = a, c;
    b.x++;
    c = b = swapped(b);
    CHECK(a.x == 1 && b.x == 2 && c.y == 2 && swapped(a).x == 2 && a.y == 2);
    CHECK(sum(swapped(a), swapped(b)).x == 4 && sum(sum(a, a), sum(a, a)).y == 8);
    CHECK((zero ? a : c).x == 2 && (c = a).x == 1);

    struct shape shape = {3, {a, b}}, copy, *p = &copy;
    *p = shape;
    p->corners[N(1)].y += 0x10000;
    p->corners[0] = p->corners[1];
    CHECK(copy.corners[0].y == 0x10002 && shape.corners[1].y == 2 && (*p).kind == 3);
    copy.word = N(0x11223344);
    copy.bytes[N(1)]++;
    CHECK(copy.low == 0x3444 && p->high == 0x1122);
}

static void with_pointers(void)
{
    static struct point origin = {4, 5};
    struct point near = {6, 7};
    struct span a = {9, "abc", N(3), &origin}, b = rest(a);
    CHECK(*a.text == 'a' && *b.text == 'b' && b.size == 2 && b.where->y == 5 && b.before == 9);
    b.where = &near;
    struct pair pair = {a, last(b)}, copy = pair;
    struct span *second = &copy.second;
    const char **text = &second->text;
    --*text;
    CHECK(*pair.second.text == 'c' && *copy.second.text == 'b' && second->where->x == 6);
    copy.first = copy.second;
    CHECK(copy.first.where == &near && copy.first.size == 1);
}

static void arrays_with_pointers(void)
{
    for (int turn = 0; turn < N(2); turn++) {
        struct span spans[3] = {{1, "x"}, [2] = {3, "z", 1}};
        CHECK(!spans[1].text && !spans[0].where && *spans[N(2)].text == 'z');
        spans[1] = spans[0];
        memmove(spans + 1, spans, N(2) * sizeof *spans);
        CHECK(spans[2].before == 1 && *spans[2].text == 'x' && &spans[2] - spans == 2);
        memset((char *)spans, 0, sizeof spans);
        CHECK(!spans[2].text && spans[2].before == 0);
        memcpy(&spans[1], &(struct span){.text = "y"}, sizeof spans[1]);
        CHECK(*spans[1].text == 'y');
    }
}

static void over_bytes(void)
{
    uint8_t bytes[] = {2, 0x34, 0x12, 0x78, 0x56};
    struct packet *packet = (struct packet *)bytes;
    struct point *point = (void *)bytes;
    CHECK(packet->words[packet->size - 1] == 0x5678 && point->y == 0x56781234);

    struct derived { struct point base; uint8_t extra; } derived = {{1, 2}, 3};
    struct point *base = &derived.base;
    CHECK(((struct derived *)base)->extra == 3);
}

static void checks(void)
{
    plain();
    with_pointers();
    arrays_with_pointers();
    over_bytes();
}
