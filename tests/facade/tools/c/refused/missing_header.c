#include "absent.h"
// 1: absent.h: No such file or directory
