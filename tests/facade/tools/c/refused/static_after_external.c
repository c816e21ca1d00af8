int f(void);
static int f(void) { return 0; }
// 2: f is declared static, and before without
