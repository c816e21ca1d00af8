void f(int a) { int a; }
// 1: a is declared twice
