int f(int a) { typeof(a) b = a; return b; }
// 1: typeof is not supported
