#include <camille.h>
CAMILLE_STICKY int tries;
int *f(void) { return &tries; }
// 3: a sticky variable has no address; index it, or copy its value
