/* 7. A command's writes all commit, or none does. */
#include <assert.h>
#include <camille.h>
#include <string.h>

static CAMILLE_PERSISTENT uint8_t from = 100, between[300], to;
static CAMILLE_PERSISTENT uint8_t archive[16][256];
static CAMILLE_STICKY uint8_t attempts;

void transfer(uint8_t amount, int index) { attempts++; to += amount; between[index] = amount; assert(amount <= from); from -= amount; }
// (1, 300) traps BOUNDS; (101, 0) traps ASSERTION

void everything(void) { to = 1; memset(archive, 1, sizeof archive); }
// () traps PAGES

uint32_t state(void) { return (uint32_t)between[299] << 16 | from << 8 | to | archive[0][0]; }
// () gives 0x006400

int attempts_made(void) { return attempts; }
// () gives 2
