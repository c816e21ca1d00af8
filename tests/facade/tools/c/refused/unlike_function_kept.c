#include <camille.h>
static CAMILLE_PERSISTENT void (*kept)(void);
static int one(void) { return 1; }
void f(void) { kept = (void (*)(void))one; }
// 4: a function that is cast to another type cannot be persistent, or cross between extensions
