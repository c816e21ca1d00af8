/* Statics, constants and arguments, indexed by each type of integer and walked by loops. */
#include <camille.h>

static uint8_t bytes[8];
static uint16_t words[5] = {1, 2, 3, 4, 5};
static uint8_t grid[3][4];
static const uint8_t primes[] = {2, 3, 5, 7, 11, 13, 17};

// call: put 0|7|8|9|128|255 77
void put(uint8_t i, uint8_t value) { bytes[i] = value; }

// call: get 0|4|5|6|-1|128|256|260|-256|16384|-32768
uint16_t get(int16_t i) { return words[i]++; }

// call: prime 0|6|7|8|256|65535|65536|16777216
uint8_t prime(uint32_t i) { return primes[i]; }

// call: cell 0|2|3|64|255 0|3|4|255
uint8_t cell(uint8_t row, uint8_t column) { return grid[row][column]++; }

// call: masked 0|3|7|15|255
uint8_t masked(uint8_t i) { return bytes[i & 7] + words[i >> 6] + primes[i % 7]; }

// call: tested 0|4|5|6|7|8|255|256|261|32768|65535
uint8_t tested(uint16_t i) { return i < 5 ? words[i] : i < 8 ? bytes[i] : 0; }

// call: rotate
void rotate(void)
{
    for (uint8_t i = 0; i < 7; i++) {
        bytes[i] = bytes[i + 1] + primes[i];
    }
}
