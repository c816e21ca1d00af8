/* 5. The stack does not overflow. */
#include <camille.h>

static uint8_t statics[300];
static CAMILLE_PERSISTENT uint8_t kept;

int deep(int n) { return n ? deep(n - 1) * 3 ^ statics[n & 0xFF]++ : 0; }
// (10) gives 0; (30000) traps STACK

int wide(int n) { uint8_t own[120] = {0}; own[n & 63] = n ? wide(n - 1) + n - 1 : 0; return own[n & 31]; }
// (1) gives 0; (6) traps STACK

CAMILLE_PERSISTENT int (*stays_a_pointer)(int); /* so that calls of this type are not made direct */
static int (*again)(int); int by_pointer(int n) { again = by_pointer; return n ? again(n - 1) * 3 ^ n : 0; }
// (1) gives 1; (30000) traps STACK

int writing(int n) { kept = n; return n ? writing(n - 1) * 3 ^ kept : 0; }
// (3) gives 0; (30000) traps STACK
