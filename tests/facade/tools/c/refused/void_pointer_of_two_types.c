struct s { char *p; };
static int is_null(void *p) { return !p; }
int f(struct s *s) { return is_null(s); }
int g(char *bytes) { return is_null(bytes); }
// 4: cannot convert int8_t * to void *: this void * is also used for struct s *, and memory that holds pointers cannot be reached as another type
