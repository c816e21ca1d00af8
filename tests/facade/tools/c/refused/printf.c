#include <stdio.h>
void f(void) { printf("x"); }
// 2: printf is not supported: variadic functions are not supported
