int f(int a) {
    a = a + ;
    return a;
}
// 2: syntax error before ';'
