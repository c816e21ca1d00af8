/* Frames: one that Y cannot span, one that is lent to a callee, and one that is partly cleared. */
#include <camille.h>

// call: far 0|69|70|71|72|255 0|69|70|72
uint8_t far(uint8_t i, uint8_t j)
{
    uint8_t bytes[70];

    bytes[i] = j;
    bytes[68] += i;
    return bytes[j] + bytes[69];
}

// call: count_up [3] 3|4
void count_up(uint8_t *bytes, uint8_t count)
{
    for (uint8_t i = 0; i < count; i++) {
        bytes[i] += i * count + (bytes[i] >> 3);
    }
}

// call: lend 0|5|6|7|8 0|5|6|-1|-2
uint8_t lend(uint8_t count, int8_t i)
{
    uint8_t first[6], second[6];

    count_up(first, count);
    count_up(second, count / 2);
    return first[i] + second[count / 2];
}

// call: partly 0|1|2|3|4|5
uint8_t partly(uint8_t i)
{
    uint8_t bytes[4];

    bytes[0] = i;
    return bytes[i];
}
