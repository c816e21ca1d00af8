/* The format macros are left out with printf. */
#include <stdint.h>
