/* Stored pointers, which the optimiser packs into what it does not know of them. */
#include <camille.h>

static struct node {
    struct node *next;
    uint8_t value;
} nodes[4], *head;

static uint8_t buffer[6];
static const uint8_t text[] = "abc";
static const uint8_t *cursor;

// call: nth 0
// call: push 0|3 5 ; nth 0|1|2
// call: push 1 5 ; push 2 6 ; nth 1|2
// call: push 4|5|255 5
void push(uint8_t i, uint8_t value)
{
    nodes[i] = (struct node){head, value};
    head = &nodes[i];
}

uint8_t nth(uint8_t n)
{
    struct node *node = head;

    while (n-- > 0) {
        node = node->next;
    }
    return node->value++;
}

// call: next 0
// call: open 0 ; next 0|4 ; next 1
// call: open 1 ; next 2 ; next 0|1
// call: open 0|1 ; next -1|6|256
void open(uint8_t is_text) { cursor = is_text ? text : buffer; }

uint8_t next(int16_t skipped)
{
    cursor += skipped;
    return *cursor++ + buffer[0]++;
}
