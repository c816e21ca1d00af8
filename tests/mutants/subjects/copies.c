/* Fills and moves, inline and by the kernel. */
#include <camille.h>
#include <string.h>

static uint8_t buffer[10];
static const uint8_t pattern[6] = {1, 2, 3, 4, 5, 6};
static CAMILLE_PERSISTENT uint8_t saved[7];

// call: shift 0|2|10|11|-1 0|3 0|7|8|9|11|256|65535
void shift(int8_t to, uint8_t from, uint16_t count) { memmove(buffer + to, buffer + from, count); }

// call: wipe [5] 0|1|5|6 0|4|5|6|255
void wipe(uint8_t *array, uint8_t start, uint8_t count) { memset(array + start, 7, count); }

// call: stamp [4]|[8] 0|4|5|6|7
void stamp(uint8_t *array, uint8_t count) { memcpy(array, pattern, count); }

// call: save [3]|[9] 0|3|4|7|8|259
void save(const uint8_t *array, uint16_t count) { memcpy(saved, array, count); }

// call: restore 0|1|2|3|4
void restore(uint8_t from) { memcpy(buffer + 5, saved + from, 5); }
