/* Insertion into a sorted linked list, where checks cost the most: each step loads a reference
   with its bounds from memory, and checks it. */
#include <stddef.h>
#include <stdint.h>

#define NODES 50

struct node {
    struct node *next;
    uint16_t key;
};

static struct node pool[NODES];
static struct node *head;

static void insert(struct node *fresh)
{
    struct node **link = &head;
    while (*link != NULL && (*link)->key < fresh->key)
        link = &(*link)->next;
    fresh->next = *link;
    *link = fresh;
}

uint32_t bench(uint16_t seed)
{
    head = NULL;
    for (uint8_t i = 0; i < NODES; i++) {
        seed = (uint16_t)(seed * 25173u + 13849u);
        pool[i].key = seed;
        insert(&pool[i]);
    }

    uint32_t hash = 0;
    for (const struct node *node = head; node != NULL; node = node->next)
        hash = hash * 3 + node->key;
    return hash;
}
