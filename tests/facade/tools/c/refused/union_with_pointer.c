union u { char *p; int n; };
// 1: a union cannot hold a pointer, whose bytes must stay out of reach
