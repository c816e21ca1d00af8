void f(void) { int a; static int *p = &a; }
// 1: the initialiser of a static object must be a constant
