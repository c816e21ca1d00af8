void f(int address) { char *p = address; }
// 1: integer-to-pointer casts are not supported
