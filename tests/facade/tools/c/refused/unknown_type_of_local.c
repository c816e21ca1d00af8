void f(void) {
    byte a = 0;
}
// 2: byte is not a type
