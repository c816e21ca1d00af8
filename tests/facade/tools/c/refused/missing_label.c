void f(void) { goto out; }
// 1: there is no label out
