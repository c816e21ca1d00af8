/* A ring buffer over its caller's storage, a linked list from a pool, and a tree. */
#include "check.h"

typedef struct {
    uint8_t *cells;
    volatile uint8_t head, tail;
    uint8_t capacity;
} ring_t;

static void ring_start(ring_t *ring, uint8_t *cells, uint8_t capacity)
{
    memset(ring, 0, sizeof(*ring));
    ring->cells = cells;
    ring->capacity = capacity;
}

static bool ring_put(ring_t *const ring, uint8_t byte)
{
    uint8_t next = (ring->head + 1) % ring->capacity;
    if (next == ring->tail)
        return false;
    ring->cells[ring->head] = byte;
    ring->head = next;
    return true;
}

static int ring_get(ring_t *ring)
{
    if (ring->head == ring->tail)
        return -1;
    uint8_t byte = ring->cells[ring->tail++];
    ring->tail %= ring->capacity;
    return byte;
}

static void rings(void)
{
    uint8_t storage[3];
    ring_t ring;
    ring_start(&ring, storage, N(3));
    CHECK(ring_put(&ring, 1) && ring_put(&ring, 2) && !ring_put(&ring, 3) && ring_get(&ring) == 1);
    CHECK(ring_put(&ring, 4) && ring_get(&ring) == 2 && ring_get(&ring) == 4);
    CHECK(ring_get(&ring) == -1);
}

typedef struct node node;
struct node { int value; node *next; };
static node pool[5], *unused = pool;

static void insert(node **link, int value)
{
    while (*link && (*link)->value < value)
        link = &(*link)->next;
    *unused = (node){value, *link};
    *link = unused++;
}

static node *reversed(node *list)
{
    node *done = NULL;
    for (node *next; list; done = list, list = next) {
        next = list->next;
        list->next = done;
    }
    return done;
}

static void lists(void)
{
    node *list = 0;
    long digits = 0;
    for (const char *digit = "31452"; *digit; digit++)
        insert(&list, *digit - '0');
    for (const node *at = reversed(list); at != NULL; at = at->next)
        digits = digits * 10 + at->value;
    CHECK(digits == 54321 && unused == pool + COUNT(pool));
}

struct tree { struct tree *children[2]; uint8_t key; };

static int height(const struct tree *tree)
{
    if (!tree)
        return 0;
    int left = height(tree->children[0]), right = height(tree->children[1]);
    return 1 + (left > right ? left : right);
}

static void trees(void)
{
    struct tree nodes[4] = {{.key = 5}, {.key = 2}, {.key = 8}, {.key = 3}}, *root = NULL;
    for (struct tree *fresh = nodes; fresh < nodes + N(4); fresh++) {
        struct tree **link = &root;
        while (*link)
            link = (*link)->children + (fresh->key > (*link)->key);
        *link = fresh;
    }
    CHECK(height(root) == 3 && root->children[0]->children[N(1)]->key == 3);
}

static void checks(void)
{
    rings();
    lists();
    trees();
}
