int f(void) {
    float x = 1;
    return x;
}
// 2: floating point is not supported
