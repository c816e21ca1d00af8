#include <camille.h>
CAMILLE_AID(1, 2);
// 2: an AID has 5 to 16 bytes
