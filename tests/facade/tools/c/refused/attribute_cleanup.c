void drop(int *p);
void f(void) { int x __attribute__((cleanup(drop))); }
// 2: the attribute cleanup is not supported
