/* Has all the statics that an application may, and uses every service from a frame of 24 bytes. */
#include <camille.h>
#include <string.h>

CAMILLE_AID(0xF0, 3, 3, 3, 3);

static uint8_t statics[512];
CAMILLE_PERSISTENT static uint8_t memory[512];
CAMILLE_STICKY static uint32_t uses;

void mark(void)
{
    memset(statics, 0xA5, sizeof statics);
}

const uint8_t *all_statics(void)
{
    return statics;
}

uint32_t work(uint8_t rounds)
{
    uint8_t frame[24];

    uses++;
    while (rounds-- > 0) {
        camille_random(frame, sizeof frame);
        camille_random(memory + 100, 64);
        for (uint8_t i = 0; i < 6; i++) {
            memory[40 * i] = frame[i];
        }
        memcpy(memory + 250, frame, 12);
        memmove(memory + 1, memory, 300);
        memset(memory + 300, frame[0], 12);
        camille_debug(memory, 4);
    }
    return uses;
}

/* Recurses until the stack is all but gone, and calls on the kernel at each depth. */
uint8_t sink(uint8_t depth)
{
    camille_random(memory, 40);
    return depth ? sink(depth - 1) ^ memory[depth] : 0;
}

uint16_t camille_process(struct camille_apdu *apdu)
{
    work(apdu->p1);
    return CAMILLE_SW_DONE;
}
