static inline long long wide(void) { return 1; }
int f(void) { return wide(); }
// 2: 64-bit integers are not supported
