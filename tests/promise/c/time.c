/* 6. No command hangs the card. */
#include <camille.h>

static CAMILLE_PERSISTENT uint8_t flag;

void empty(void) { for (;;) {} }
// () traps TIME

void by_goto(int i) { again: if (i) goto again; }
// (0) gives None; (1) traps TIME

int wrapping(int n) { int sum = 0; for (uint8_t i = 0; i < n; i++) sum += i; return sum; }
// (4) gives 6; (256) traps TIME

void in_the_kernel(void) { uint8_t own[16]; while (!flag) camille_random(own, sizeof own); }
// () traps TIME

int by_zero(int a, int b) { return a / b; }
// (-32768, -1) gives -32768; (1, 0) traps DIVISION
