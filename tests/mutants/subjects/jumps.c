/* A jump table, and calls through pointers of two types. */
#include <camille.h>

static uint8_t bytes[4];

/* A pointer in persistent memory keeps the calls of its type from being made direct. */
CAMILLE_PERSISTENT uint8_t (*kept)(uint8_t);
CAMILLE_PERSISTENT void (*kept_writer)(uint8_t *);

static uint8_t twice(uint8_t n) { return 2 * n; }
static uint8_t element(uint8_t n) { return bytes[n]; }
static uint8_t again(uint8_t n) { return n == 0 ? 0 : kept(n - 1) * 3 + n; }
static void write(uint8_t *p) { p[3]++; }

static uint8_t (*const steps[])(uint8_t) = {twice, element, again, 0};

// call: take 0|1|2|3|4|128|255 0|3|4
uint8_t take(uint8_t which, uint8_t n) { return steps[which](n) + bytes[which & 3]; }

// call: keep ; take 2 2|255
void keep(void) { kept = again, kept_writer = write; }

// call: apply 0
// call: keep ; apply 0|1
void apply(uint8_t start) { kept_writer(bytes + start); }

// call: pick 0|1|2|3|4|5|6|7|8|9|255|256|259|65535 3
uint8_t pick(uint16_t choice, uint8_t n)
{
    switch (choice) {
    case 0: return n + 1;
    case 1: return n * 3;
    case 2: return n ^ 0x55;
    case 3: return bytes[choice] = n;
    case 4: return n >> 1;
    case 5: return bytes[n];
    case 6: return n - 9;
    case 7: return ~n;
    default: return 0;
    }
}
