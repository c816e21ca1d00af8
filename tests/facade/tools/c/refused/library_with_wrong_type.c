long strlen(const char *text);
long f(void) { return strlen(""); }
// 2: strlen is declared as int32_t (int8_t *), and is uint16_t (int8_t *)
