char a[2] = "abc";
// 1: the string has 3 characters, and the array 2
