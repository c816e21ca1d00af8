struct s { char a; int b __attribute__((aligned(4))); };
// 1: aligned members are not supported: a struct has no padding
