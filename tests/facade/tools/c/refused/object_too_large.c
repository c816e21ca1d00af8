const long a[8000];
// 1: int32_t[8000] has 32000 bytes, where the limit is 30000
