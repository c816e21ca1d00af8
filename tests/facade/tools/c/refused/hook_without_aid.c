#include <camille.h>
uint16_t camille_process(struct camille_apdu *apdu) { return 0x9000; }
// 2: no command reaches camille_process without a CAMILLE_AID
