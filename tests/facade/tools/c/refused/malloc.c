#include <stdlib.h>
void f(void) { char *p = malloc(4); }
// 2: malloc is not supported: a card has no heap
