/* Recursion that is direct, mutual and through a pointer, down to the fence. */
#include <camille.h>

static uint8_t seen[4];

// call: descend 0|3|255 7
uint16_t descend(uint8_t depth, uint16_t value)
{
    seen[depth & 3]++;
    return depth == 0 ? value : descend(depth - 1, value * 3) * 5 ^ value;
}

static uint8_t odd(uint8_t depth, const uint8_t *above);

static uint8_t even(uint8_t depth, const uint8_t *above)
{
    uint8_t own[3] = {depth, above[depth & 1]};

    return depth == 0 ? above[1] : odd(depth - 1, own) + own[depth % 3];
}

static uint8_t odd(uint8_t depth, const uint8_t *above)
{
    return depth == 0 ? above[3] : even(depth - 1, above) ^ even(0, seen);
}

// call: alternate 0|1|4|255
uint8_t alternate(uint8_t depth) { return even(depth, seen); }
