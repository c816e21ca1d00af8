#include <camille.h>
CAMILLE_STICKY struct { int a; } s;
// 2: a sticky variable is an integer or an array of integers
