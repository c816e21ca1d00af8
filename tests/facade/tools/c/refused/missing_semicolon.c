int f(void) {
    int a = 1
    return a;
}
// 2: syntax error before 'return' on line 3; is a ';' missing?
