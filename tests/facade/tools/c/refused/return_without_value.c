int f(void) { return; }
// 1: f returns int16_t, not void
