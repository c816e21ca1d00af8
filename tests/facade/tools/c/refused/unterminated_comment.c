int a; /* never closed
// 1: unterminated comment
