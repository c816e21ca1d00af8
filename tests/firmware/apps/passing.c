/* The ways in which a call passes values. */
#include <camille.h>
#include <string.h>

static uint8_t held[300];
static const uint8_t greeting[] = {'h', 'e', 'l', 'l', 'o'};

int32_t weigh(int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, int32_t f, int32_t g,
              int8_t h, int32_t i, uint16_t j)
{
    return a + 2L * b + 3L * c + 5L * d + 7 * e + 11 * f + 13 * g + 17L * h + 19 * i + 23L * j;
}

uint16_t mix(uint8_t *target, const uint8_t *a, const uint8_t *b, uint8_t offset)
{
    for (uint16_t i = 0; i < camille_length(target); i++) {
        target[i] = (a[i] ^ b[i]) + offset;
    }
    return camille_length(target);
}

const uint8_t *middle(const uint8_t *bytes)
{
    return camille_slice(bytes + 1, camille_length(bytes) - 2);
}

const uint8_t *hold(const uint8_t *bytes)
{
    memcpy(held + sizeof held - camille_length(bytes), bytes, camille_length(bytes));
    return held;
}

const uint8_t *greet(uint8_t wanted)
{
    return wanted ? greeting : NULL;
}

/* Copies from memory of either kind, which is not known until it runs. */
void pick(uint8_t *bytes, uint8_t constant)
{
    memmove(bytes + 1, constant ? greeting : bytes, 4);
}

void nothing(void)
{
}
