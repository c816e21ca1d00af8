int f(a) int a; { return a; }
// 1: old-style parameters are not supported
