long f(void) { return 1ULL << 40; }
// 1: 64-bit integers are not supported, and 1ULL is one
