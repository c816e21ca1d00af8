int f(void) { return L"a"[0]; }
// 1: wide characters are not supported
