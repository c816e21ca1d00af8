/* Without the optimiser, two equal bytes of strlwr's result were given one register. */
#include <stdint.h>
#include <string.h>
uint32_t bench(uint16_t seed) {
    uint32_t text = 6433889ul ^ (seed & 3);
    const char *at = strlwr((char *)&text);
    return (at ? at - (char *)&text : 99) + text;
}
