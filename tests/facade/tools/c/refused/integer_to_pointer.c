void f(void) { *(volatile char *)0x25 = 1; }
// 1: integer-to-pointer casts are not supported
