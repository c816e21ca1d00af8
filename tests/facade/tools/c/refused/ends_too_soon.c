int a =
// 1: syntax error: the file ends too soon
