/* A default application, which answers with its count of commands. */
#include <camille.h>

CAMILLE_AID(0xF0, 2, 2, 2, 2);
CAMILLE_DEFAULT_APPLICATION;

static uint8_t commands;

uint16_t camille_process(struct camille_apdu *apdu)
{
    (void)apdu;
    return 0x6300 + ++commands;
}
