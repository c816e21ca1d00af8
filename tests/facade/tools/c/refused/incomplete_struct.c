struct s;
int f(struct s *p) { return p->a; }
// 2: the size of struct s is not known
