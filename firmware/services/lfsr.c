/* A linear feedback shift register of 1 to 16 bits, which shifts towards bit 0.
 *
 * Its output gives its state away, so it is no source of secrets: those come from camille_random.
 *
 *   80 10 00 00 05 state(2) taps(2) length(1)   SEED, with the high bytes first
 *   80 12 00 00 Le                              GENERATE Le bytes, each from its high bit down
 */
#include <assert.h>
#include <camille.h>
#include <stdbool.h>

CAMILLE_AID(0xF0, 'L', 'F', 'S', 'R');

enum { CLA = 0x80, INS_SEED = 0x10, INS_GENERATE = 0x12 };
enum { SEED_SIZE = 5, MAX_LENGTH = 16 };

/* Until a SEED: x^16 + x^5 + x^3 + x^2 + 1, whose period is 65,535. */
static uint16_t current_state = 0xACE1;
static uint16_t current_taps = 0x002D;
static uint8_t current_length = 16;

static bool is_register(uint16_t state, uint8_t length)
{
    return length >= 1 && length <= MAX_LENGTH && state >> (length - 1) <= 1;
}

static uint16_t top_bit(uint8_t length)
{
    return 1u << (length - 1);
}

static uint8_t parity(uint16_t bits)
{
    uint8_t folded = (uint8_t)(bits ^ (bits >> 8));

    folded ^= folded >> 4;
    folded ^= folded >> 2;
    folded ^= folded >> 1;
    return folded & 1;
}

static uint16_t shift(uint16_t state, uint16_t taps, uint16_t top)
{
    return (state >> 1) | (parity(state & taps) ? top : 0);
}

/* The next state: the parity of the tapped bits enters at the top. */
uint16_t step(uint16_t state, uint16_t taps, uint8_t length)
{
    assert(is_register(state, length));
    return shift(state, taps, top_bit(length));
}

/* Fills `output` with the bits that leave the register, and returns the state after them. */
uint16_t generate(uint16_t state, uint16_t taps, uint8_t length, uint8_t *output)
{
    assert(is_register(state, length));
    uint16_t top = top_bit(length);
    size_t count = camille_length(output);

    for (size_t i = 0; i < count; i++) {
        uint8_t byte = 0;

        for (uint8_t bit = 0; bit < 8; bit++) {
            byte = (uint8_t)(byte << 1 | (state & 1));
            state = shift(state, taps, top);
        }
        output[i] = byte;
    }
    return state;
}

static uint16_t seed_command(const struct camille_apdu *apdu)
{
    if (apdu->lc != SEED_SIZE) {
        return CAMILLE_SW_WRONG_LENGTH;
    }
    uint16_t state = (uint16_t)apdu->data[0] << 8 | apdu->data[1];
    uint8_t length = apdu->data[4];

    /* A register of zeros never leaves that state. */
    if (state == 0 || !is_register(state, length)) {
        return CAMILLE_SW_BAD_DATA;
    }
    current_state = state;
    current_taps = (uint16_t)apdu->data[2] << 8 | apdu->data[3];
    current_length = length;
    return CAMILLE_SW_DONE;
}

static uint16_t generate_command(struct camille_apdu *apdu)
{
    if (apdu->lc != 0 || apdu->le == 0) {
        return CAMILLE_SW_WRONG_LENGTH;
    }
    uint8_t *reply = camille_slice(apdu->data, apdu->le);

    current_state = generate(current_state, current_taps, current_length, reply);
    apdu->reply_length = apdu->le;
    return CAMILLE_SW_DONE;
}

uint16_t camille_process(struct camille_apdu *apdu)
{
    if (apdu->cla != CLA) {
        return CAMILLE_SW_UNKNOWN_CLA;
    }
    if (apdu->ins != INS_SEED && apdu->ins != INS_GENERATE) {
        return CAMILLE_SW_UNKNOWN_INS;
    }
    if (apdu->p1 != 0 || apdu->p2 != 0) {
        return CAMILLE_SW_BAD_P1_P2;
    }
    return apdu->ins == INS_SEED ? seed_command(apdu) : generate_command(apdu);
}
