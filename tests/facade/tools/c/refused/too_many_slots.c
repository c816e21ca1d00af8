struct s { char *p[513]; };
// 1: a struct holds at most 512 pointers
