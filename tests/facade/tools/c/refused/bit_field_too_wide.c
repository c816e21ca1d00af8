struct s { int a : 17; };
// 1: a bit-field of int16_t has 1 to 16 bits, not 17
