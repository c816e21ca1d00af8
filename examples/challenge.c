/* A default application that answers GET CHALLENGE, 00 84 00 00 Le, with Le random bytes. */
#include <camille.h>

CAMILLE_DEFAULT_APPLICATION;

enum { INS_GET_CHALLENGE = 0x84 };

uint16_t camille_process(struct camille_apdu *apdu)
{
    if (apdu->ins != INS_GET_CHALLENGE) {
        camille_print("not GET CHALLENGE\n");
        return CAMILLE_SW_UNKNOWN_INS;
    }
    camille_random(apdu->data, apdu->le);
    apdu->reply_length = apdu->le;
    return CAMILLE_SW_DONE;
}
