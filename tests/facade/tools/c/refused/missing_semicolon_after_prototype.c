int g(void)
int f(void) { return 0; }
// 1: syntax error before 'int' on line 2; is a ';' missing?
