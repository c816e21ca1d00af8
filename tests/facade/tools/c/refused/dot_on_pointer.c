struct s { int a; };
int f(struct s *p) { return p.a; }
// 2: the member a needs a struct or a union, not struct s *; write ->
