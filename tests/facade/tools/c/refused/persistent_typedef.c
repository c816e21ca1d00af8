#include <camille.h>
typedef CAMILLE_PERSISTENT int counter;
// 2: a typedef cannot be persistent, sticky or aligned
