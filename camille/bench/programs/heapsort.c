/* Heapsort of 120 records by a signed key. */
#include <stdint.h>

#define COUNT 120

struct record {
    int16_t key;
    uint8_t tag;
};

static struct record records[COUNT];

static void exchange(struct record *a, struct record *b)
{
    struct record held = *a;
    *a = *b;
    *b = held;
}

static void sift_down(struct record heap[], int root, int count)
{
    for (;;) {
        int child = 2 * root + 1;

        if (child >= count)
            break;
        if (child + 1 < count && heap[child].key < heap[child + 1].key)
            child++;
        if (heap[root].key >= heap[child].key)
            break;
        exchange(&heap[root], &heap[child]);
        root = child;
    }
}

static void heap_sort(struct record heap[], int count)
{
    for (int root = count / 2 - 1; root >= 0; root--)
        sift_down(heap, root, count);
    for (int last = count - 1; last > 0; last--) {
        exchange(&heap[0], &heap[last]);
        sift_down(heap, 0, last);
    }
}

uint32_t bench(uint16_t seed)
{
    uint16_t a = 0, b = 0;

    for (int i = 0; i < COUNT; i++) {
        seed = seed * 25173u + 13849u;
        records[i].key = (int16_t)(seed >> 2) - 8192;
        records[i].tag = i;
    }
    heap_sort(records, COUNT);
    for (int i = 0; i < COUNT; i++) {
        a += (uint16_t)records[i].key ^ records[i].tag;
        b += a;
    }
    return (uint32_t)b << 16 | a;
}
