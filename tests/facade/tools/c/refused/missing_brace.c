int f(void) {
    return 0;
// 1: syntax error: this '{' is never closed
