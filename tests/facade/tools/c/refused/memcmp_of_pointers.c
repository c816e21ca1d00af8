#include <string.h>
struct s { char *p; };
int f(struct s *a) { return memcmp(a, a, sizeof *a); }
// 3: cannot convert struct s * to void *: memory that holds pointers cannot be reached as another type
