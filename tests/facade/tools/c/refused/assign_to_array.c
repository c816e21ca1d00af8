void f(void) { char a[2], b[2]; a = b; }
// 1: cannot assign to int8_t[2]
