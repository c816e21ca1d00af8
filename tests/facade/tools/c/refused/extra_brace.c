int f(void) { return 0; }
}
// 2: syntax error: this '}' closes nothing
