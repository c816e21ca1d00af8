int f(void) { return *(char *)f; }
// 1: cannot convert int16_t (*)(void) to int8_t *: a function can only be reached as its own type
