uint8_t f(void) { return 0; }
// 1: uint8_t is not a type; include <stdint.h>
