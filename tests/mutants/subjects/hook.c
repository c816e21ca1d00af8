/* The APDU. Its first four bytes are the lengths that the kernel fills in. */
#include <camille.h>
#include <string.h>

CAMILLE_DEFAULT_APPLICATION;

static uint8_t memo[8];

// call: camille_process x00000000000100000201020304|x00000000000104000401020304
// call: camille_process x00000000000105000401020304|x0000000000010000FF
// call: camille_process x000000000002000008|x00000000000200F808|x00000000000200F908|x000000000002000009
// call: camille_process x000000000003000000|x00000000000300FF00|x000000000003010000|x000000000003FFFF00
// call: camille_process x0000000000040000000102030405|x00000000000400000002FF
uint16_t camille_process(struct camille_apdu *apdu)
{
    uint16_t at = 0;

    switch (apdu->ins) {
    case 1:
        memcpy(memo + apdu->p1, apdu->data, apdu->lc);
        break;
    case 2:
        memcpy(apdu->data + apdu->p2, memo, apdu->lc);
        apdu->reply_length = apdu->lc;
        break;
    case 3:
        apdu->data[apdu->p1 << 8 | apdu->p2]++;
        break;
    default:
        while (apdu->data[at] != 0) {
            at += 2 + apdu->data[at + 1];
        }
        apdu->reply_length = at;
    }
    return CAMILLE_SW_DONE;
}
