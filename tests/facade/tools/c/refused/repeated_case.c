void f(int a) { switch (a) { case 1: case 2 - 1:; } }
// 1: the switch has this case twice
