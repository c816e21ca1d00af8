const char *s = "abc;
// 1: syntax error: the string has no closing quote
