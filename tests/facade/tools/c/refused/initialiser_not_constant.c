int a, b = a;
// 1: the initialiser of a static object must be a constant
