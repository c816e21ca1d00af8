int f(int a) { return (u8)a; }
// 1: u8 is not a type
