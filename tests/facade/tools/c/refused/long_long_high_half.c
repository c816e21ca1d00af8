int f(unsigned long x) { return x * 2654435761 >> 20; }
// 1: 64-bit integers are not supported, and 2654435761 is one; write 2654435761u
