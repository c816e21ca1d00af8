void f(void) { break; }
// 1: break belongs in a loop or a switch
