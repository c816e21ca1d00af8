/* Shows what the kernel gives an application. */
#include <camille.h>
#include <string.h>

CAMILLE_AID(0xF0, 1, 1, 1, 1);

static uint8_t commands = 100;
static uint8_t selections;
CAMILLE_PERSISTENT static uint16_t total;

uint16_t camille_select(struct camille_apdu *apdu)
{
    selections++;
    if (apdu->p2 == 0x08) {
        camille_fail();
    }
    return apdu->p2 == 0x04 ? CAMILLE_SW_NOT_ALLOWED : CAMILLE_SW_DONE;
}

static void spin(uint8_t tenths_of_a_second)
{
    uint8_t bytes[16];

    for (uint16_t i = 0; i < 140u * tenths_of_a_second; i++) {
        camille_random(bytes, sizeof bytes);
    }
}

uint16_t camille_process(struct camille_apdu *apdu)
{
    uint16_t p1_p2 = (uint16_t)apdu->p1 << 8 | apdu->p2;

    commands++;
    switch (apdu->ins) {
    case 0x10: /* the buffer as it came */
        apdu->reply_length = p1_p2;
        return CAMILLE_SW_DONE;
    case 0x12:
        apdu->data[0] = apdu->lc;
        apdu->data[1] = apdu->le >> 8;
        apdu->data[2] = apdu->le;
        apdu->reply_length = 3;
        return p1_p2;
    case 0x14:
        apdu->data[0] = commands;
        apdu->data[1] = selections;
        apdu->reply_length = 2;
        return CAMILLE_SW_DONE;
    case 0x16: /* counts, takes its time, and gives the count after the data that came */
        total++;
        spin(apdu->p1);
        camille_debug(apdu->data, apdu->p2);
        apdu->data[apdu->lc] = total;
        apdu->reply_length = apdu->lc + 1;
        return CAMILLE_SW_DONE;
    case 0x18:
        total++;
        camille_print("failing");
        camille_fail();
        return CAMILLE_SW_DONE;
    case 0x1A:
        apdu->cla = 0xEC;
        apdu->ins = 0xCA;
        camille_fail();
        return CAMILLE_SW_DONE;
    default:
        return CAMILLE_SW_UNKNOWN_INS;
    }
}

uint16_t count(void)
{
    return total;
}

uint8_t commands_seen(void)
{
    return commands;
}
