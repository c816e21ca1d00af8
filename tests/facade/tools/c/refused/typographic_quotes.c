const char *s = “abc”;
// 1: syntax error: stray character, such as a no-break space or a curly quote
