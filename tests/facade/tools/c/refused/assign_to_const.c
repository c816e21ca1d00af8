void f(const char *p) { *p = 0; }
// 1: cannot assign to what is const
