void f(void) {
    struct s *p;
    struct s { int *cell; };
}
// 3: struct s holds pointers, so define it before any pointer to it
