int f(int a) { switch (a) { case 1 ... 3: return 1; } return 0; }
// 1: ranges in cases and designators are not supported
