/* Pointers to statics in memory that is cast, in each way that they turn into numbers and back. */
#include "check.h"

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

struct link { struct link *next; };
struct shape;
struct methods { int (*area)(const struct shape *); const char *name; };
struct shape { const struct methods *methods; struct link link; };
struct square { struct shape shape; int side; };
struct label { struct shape shape; const char *text; };

static int square_area(const struct shape *s) { return ((const struct square *)s)->side * 2; }
static int label_area(const struct shape *s) { return strlen(((const struct label *)s)->text); }
static const struct methods of_square = {square_area, "square"}, of_label = {label_area, "label"};

static struct link head = {&head};
static union block { union block *next; struct square square; struct label label; } blocks[3];
static void *unused;

static void give(void *block) { *(void **)block = unused, unused = block; }

static void *take(void)
{
    void *block = unused;
    if (block)
        unused = *(void **)block;
    return block;
}

static void add(struct shape *shape, const struct methods *methods)
{
    *shape = (struct shape){methods, {head.next}};
    head.next = &shape->link;
}

static void a_pool_with_methods(void)
{
    for (size_t i = 0; i < COUNT(blocks); i++)
        give(&blocks[i]);
    struct square *square = take();
    struct label *label = take();
    add(&square->shape, &of_square), add(&label->shape, &of_label);
    square->side = N(4), label->text = zero ? "a" : "abc";
    int sum = 0;
    struct shape *at = container_of(head.next, struct shape, link);
    for (; &at->link != &head; at = container_of(at->link.next, struct shape, link))
        sum = 100 * sum + at->methods->area(at) + (at->methods->name[1] == 'q');
    CHECK(sum == 309 && at->link.next == &label->shape.link);
    CHECK((union block *)square - (union block *)label == 1 && (void *)label < (void *)square);
    CHECK(take() == blocks && !take());
}

struct cell { struct cell *car, *cdr; };

static void tags_in_the_low_bit(void)
{
    static _Alignas(2) struct cell a, b;
    static struct cell *const first = &a;
    a.car = (struct cell *)(N(21) << 1 | 1), a.cdr = (struct cell *)((uintptr_t)&b | 1);
    b.car = (struct cell *)"text", b.cdr = first;
    struct cell *next = (struct cell *)((uintptr_t)first->cdr & ~1), copy = *next;
    CHECK((uintptr_t)next->cdr->car >> 1 == 21 && next == &b);
    CHECK(((const char *)copy.car)[N(2)] == 'x' && !memcmp(&copy, &b, sizeof b));
}

static void checks(void)
{
    a_pool_with_methods();
    tags_in_the_low_bit();
}
