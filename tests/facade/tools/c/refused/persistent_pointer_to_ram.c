#include <camille.h>
int cell;
CAMILLE_PERSISTENT int *p = &cell;
// 3: a persistent pointer cannot point to RAM, which it would outlive
