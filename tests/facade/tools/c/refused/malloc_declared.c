void *malloc(unsigned size);
void f(void) { malloc(4); }
// 2: malloc is not supported: a card has no heap
