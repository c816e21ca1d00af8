int f(int a) {
    if (a {
        return 1;
    }
}
// 2: syntax error: '(' is closed by the '}' of line 5
