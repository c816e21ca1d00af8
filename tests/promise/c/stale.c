/* 3. What was never written is zero, not what another extension or command left. */
#include <camille.h>

CAMILLE_AID(0xF0, 1, 2, 3, 4);

static uint8_t statics[200];
static CAMILLE_PERSISTENT uint8_t pages[300];

static uint8_t any_of(const uint8_t *bytes, size_t size)
{
    uint8_t bits = 0;
    while (size--)
        bits |= *bytes++;
    return bits;
}

long scalars(int i) { long a, b, c; if (i) a = b = c = 1; return a | b | c; }
// (0) gives 0

int array(int i) { uint8_t own[150]; own[i] = 0; return any_of(own, sizeof own); }
// (0) gives 0

int skipped(int i) { goto end; uint8_t own[4] = {1, 2, 3, 4}; int x = 5; end: return own[i] | x; }
// (1) gives 0

int pointer(void) { int *p; return *p; }
// () traps NULL

int slot(int i) { int *own[3]; return *own[i]; }
// (2) traps NULL

long no_result(int i) { if (i) return 1; }
// (0) gives 0

int memories(int i) { statics[i] = pages[i] = 0; return any_of(statics, 200) | any_of(pages, 300); }
// (0) gives 0

uint16_t camille_process(struct camille_apdu *apdu)
{
    apdu->reply_length = 256 + apdu->p1;
    return CAMILLE_SW_DONE;
}
