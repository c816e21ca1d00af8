void f(void *p) { *(void **)p = p; }
// 1: cannot convert void * to void **: memory that holds pointers cannot be reached as another type
