void report(const char *format, ...);
void f(void) { report("x"); }
// 2: variadic functions are not supported
