int f(int x) { return x * 1.5; }
// 1: floating point is not supported
