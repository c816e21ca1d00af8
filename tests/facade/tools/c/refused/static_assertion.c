_Static_assert(sizeof(int) == 4, "int is narrow");
// 1: static assertion failed: 'int is narrow'
