void f(void) { uint8_t *p = 0; }
// 1: uint8_t is not declared; include <stdint.h>
