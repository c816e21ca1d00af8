int a = 089;
// 1: syntax error: invalid octal constant
