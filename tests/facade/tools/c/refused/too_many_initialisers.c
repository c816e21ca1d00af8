char a[2] = {1, 2, 3};
// 1: too many initialisers for int8_t[2]
