/* Member arrays. No code names a member that starts as "gap!". */
#include <camille.h>

static struct account {
    uint8_t name[4];
    char after_name[4];
    uint16_t history[3];
    char after_history[4];
} one = {.after_name = "gap!", .after_history = "gap!"}, all[2] = {
    {.after_name = "gap!", .after_history = "gap!"},
    {.after_name = "gap!", .after_history = "gap!"},
};

// call: letter 0|3|4|5|8|-1|256
uint8_t letter(int16_t i) { return one.name[i]++; }

// call: entry 0|1|2|255 0|2|3|4|128|255
uint16_t entry(uint8_t which, uint8_t i) { return all[which].history[i]++; }

// call: rename 0|1|2 [3]|[6] 3|4|5
void rename(uint8_t which, const uint8_t *name, uint8_t length)
{
    for (uint8_t i = 0; i < length; i++) {
        all[which].name[i] += name[i];
    }
}
