int f(void) { return ({ 1; }); }
// 1: statements inside an expression are not supported
