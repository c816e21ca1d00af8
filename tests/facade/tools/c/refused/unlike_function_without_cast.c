static int one(void) { return 1; }
void f(void) { void (*p)(void) = one; }
// 2: cannot convert int16_t (*)(void) to void (*)(void): a function can only be reached as its own type
