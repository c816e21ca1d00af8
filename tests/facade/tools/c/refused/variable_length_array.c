void f(int n) { char a[n]; }
// 1: arrays of variable length are not supported
