#include <stdint.h>

/* `cursor.at` becomes a short pointer, and so must what `link.to` points to, which nothing reads. */
struct cursor { int8_t *at; uint8_t *other; };
struct link { int8_t **to; uint8_t count; };
static int8_t numbers[2] = {-3, 63};
static uint8_t byte = 51;
static int8_t *first = numbers, **current = &first, ***outer = &current;

uint32_t bench(uint16_t seed) {
    current = &first;
    struct cursor cursor = {**outer, &byte};
    struct link link = {&cursor.at, 2};
    int8_t *local = first;
    *outer = &local;
    return (**outer)[seed & 1] + *cursor.other + link.count;
}
