struct s { int a; }
int f(void) { return 0; }
// 1: syntax error: two types in one declaration; is a ';' missing?
