#include <stdint.h>
uint32_t f(uint32_t a) { return (uint64_t)a * a >> 32; }
// 2: 64-bit integers are not supported
