struct s { char *p; };
char f(struct s *s) { return *(char *)s; }
// 2: cannot convert struct s * to int8_t *: memory that holds pointers cannot be reached as another type
