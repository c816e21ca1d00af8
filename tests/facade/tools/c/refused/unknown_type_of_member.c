struct s { int a; size_t b; };
// 1: size_t is not a type; include <stddef.h>
