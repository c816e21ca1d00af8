#include <camille.h>

#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)
