int f(int a);
int f(long a) { return a; }
// 2: f is declared as int16_t (int32_t), and before as int16_t (int16_t)
