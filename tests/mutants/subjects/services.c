/* Memory that only the kernel reaches, and its other services. */
#include <camille.h>

static CAMILLE_PERSISTENT uint8_t flags[5];
static CAMILLE_PERSISTENT uint16_t counts[3];
static CAMILLE_STICKY uint8_t tries[2];
static CAMILLE_PAGED uint8_t store[2 * CAMILLE_PAGE_SIZE];
static uint8_t noise[4];

// call: flag 0|4|5|6|-1|256
uint8_t flag(int16_t i) { return flags[i]++; }

// call: count 0|2|3|128|255
uint16_t count(uint8_t i) { return counts[i]++; }

// call: tries_left 0|1|2|32|256
uint8_t tries_left(uint16_t i) { return tries[i] = tries[i]; }

// call: taken 0|1|2|3|256|65535 0|1|2|3|257
uint16_t taken(uint16_t first, uint16_t count) { return camille_taken(store, first, count); }

// call: paged 0|511|512|65535
uint8_t paged(uint16_t i) { return store[i]; }

// call: show 0|3|4|5 0|1|4|5|256
void show(uint8_t start, uint16_t count) { camille_debug(noise + start, count); }

// call: draw 1|5|257
void draw(uint16_t count) { camille_random(noise, count); }
