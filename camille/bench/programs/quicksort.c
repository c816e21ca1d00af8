/* Recursive quicksort on pointers, which leaves short runs to an insertion sort. */
#include <stddef.h>
#include <stdint.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

enum { SHORT_RUN = 8 };

static uint16_t values[200];

static void insertion_sort(uint16_t *a, size_t n)
{
    for (size_t i = 1; i < n; i++) {
        uint16_t value = a[i];
        size_t j = i;

        while (j > 0 && a[j - 1] > value) {
            a[j] = a[j - 1];
            j--;
        }
        a[j] = value;
    }
}

/* Returns the last element of the lower part. */
static uint16_t *partition(uint16_t *low, uint16_t *high)
{
    uint16_t pivot = low[(high - low) / 2];

    while (1) {
        while (*low < pivot)
            low++;
        while (*high > pivot)
            high--;
        if (low >= high)
            return high;
        uint16_t held = *low;
        *low++ = *high;
        *high-- = held;
    }
}

/* Recursion takes the smaller part, which keeps the stack shallow. */
static void quicksort(uint16_t *first, uint16_t *last)
{
    while (last - first >= SHORT_RUN) {
        uint16_t *split = partition(first, last);

        if (split - first < last - split) {
            quicksort(first, split);
            first = split + 1;
        } else {
            quicksort(split + 1, last);
            last = split;
        }
    }
    insertion_sort(first, last - first + 1);
}

uint32_t bench(uint16_t seed)
{
    uint32_t sum = 0;

    for (size_t i = 0; i < LENGTH(values); i++) {
        seed ^= seed << 7;
        seed ^= seed >> 9;
        seed ^= seed << 8;
        values[i] = seed;
    }
    quicksort(values, values + LENGTH(values) - 1);
    for (size_t i = 0; i < LENGTH(values); i++)
        sum += values[i] ^ (sum >> 16);
    return sum;
}
