struct point { double x; };
// 1: floating point is not supported
