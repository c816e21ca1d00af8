typedef struct { int a; } pair;
int f(pair *p) { return p->b; }
// 2: pair has no member b
