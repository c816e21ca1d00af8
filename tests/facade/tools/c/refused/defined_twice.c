int f(void) { return 0; }
int f(void) { return 1; }
// 2: f is defined twice
