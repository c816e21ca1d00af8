int g(void);
int f(void) { return g(); }
// 2: g is declared, and never defined
