int f(char *p) { return p; }
// 1: cannot convert int8_t * to int16_t without a cast
