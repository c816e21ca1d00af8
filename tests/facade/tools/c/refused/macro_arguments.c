#include <assert.h>
void f(void) { assert(1, 2); }
// 2: macro "assert" passed 2 arguments, but takes just 1
