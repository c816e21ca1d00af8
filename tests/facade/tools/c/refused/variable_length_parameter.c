int f(int n, int rows[][n]) { return rows[1][0]; }
// 1: arrays of variable length are not supported
