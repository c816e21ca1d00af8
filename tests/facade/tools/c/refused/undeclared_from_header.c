void f(char *p) { memset(p, 0, 1); }
// 1: memset is not declared; include <string.h>
