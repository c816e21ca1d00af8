/* Arrays whose length is known only at run time. */
#include <camille.h>

// call: at [0]|[5] 0|4|5|6|-1|256|-256|32767|-32768
uint8_t at(const uint8_t *array, int16_t i) { return array[i]; }

// call: set_word [1]|[6] 0|2|3|128|255 4660
void set_word(uint16_t *array, uint8_t i, uint16_t value) { array[i] = value; }

// call: sum [6] 0|6|7|256|262|65535
uint16_t sum(const uint8_t *array, uint16_t count)
{
    uint16_t total = 0;

    for (uint16_t i = 0; i < count; i++) {
        total += array[i];
    }
    return total;
}

// call: reverse [4]|[6] [4]|[6] 0|4|5|6|7
void reverse(uint8_t *to, const uint8_t *from, uint8_t count)
{
    while (count > 0) {
        *to++ = from[--count];
    }
}

// call: tail [6] 0|2|4|5|255 0|2|3|255
const uint8_t *tail(const uint8_t *array, uint8_t start, uint8_t count)
{
    return camille_slice(array + start, count);
}
