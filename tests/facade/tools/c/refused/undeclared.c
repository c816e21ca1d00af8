int f(void) { return absent; }
// 1: absent is not declared
