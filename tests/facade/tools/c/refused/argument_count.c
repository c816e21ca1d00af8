static int g(int a) { return a; }
int f(void) { return g(1, 2); }
// 2: g takes 1 argument, not 2
