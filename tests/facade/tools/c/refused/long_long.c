long long f(void) { return 1; }
// 1: 64-bit integers are not supported
