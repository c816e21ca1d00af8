struct s { int a : 3; };
int *f(struct s *s) { return &s->a; }
// 2: a bit-field has no address
