#include <stdarg.h>
// 1: variadic functions are not supported
