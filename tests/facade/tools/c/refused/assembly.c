void f(void) { __asm__ __volatile__("cli"); }
// 1: assembly is not supported
