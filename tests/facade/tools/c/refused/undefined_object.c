extern int cells[];
int f(void) { return cells[0]; }
// 2: cells is declared, and never defined
