#include <camille.h>
void f(void) { CAMILLE_PERSISTENT int count; }
// 2: only a static variable can be persistent
