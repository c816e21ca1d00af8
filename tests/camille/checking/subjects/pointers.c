/* A jump table, a table of functions, constants, and a frame that is too large for Y to span. */
#include <camille.h>
#include <stdint.h>

static const uint8_t primes[] = {2, 3, 5, 7, 11, 13, 17, 19};

CAMILLE_PERSISTENT uint8_t (*kept)(uint8_t); /* so that calls of this type are not made direct */

static uint8_t twice(uint8_t n) { return 2 * n; }
static uint8_t negated(uint8_t n) { return -n; }

/* Behind a pointer, it must save the registers that hold its values across the call. */
static uint8_t shuffled(uint8_t n)
{
    uint8_t seen[8] = {0}, other = n >> 5;

    seen[n & 7] = n;
    return (kept ? kept(n) : 0) + n * seen[other];
}

static uint8_t (*steps[])(uint8_t) = {twice, negated, shuffled};

uint8_t pick(uint8_t choice, uint8_t n)
{
    switch (choice) {
    case 0: return n + 1;
    case 1: return n * 3;
    case 2: return n ^ 0x55;
    case 3: return n >> 1;
    case 4: return primes[n & 7];
    case 5: return steps[n % 3](n);
    case 6: return n - 9;
    case 7: return ~n;
    default: return 0;
    }
}

uint32_t bench(uint16_t seed)
{
    uint8_t bytes[80];

    for (uint8_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = pick(i & 15, seed + i);
    }
    bytes[seed & 63] = 1;
    return bytes[75] + 256u * bytes[seed >> 10];
}
