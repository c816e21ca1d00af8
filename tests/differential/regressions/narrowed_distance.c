/* A difference of two pointers lost its type when it was narrowed to a byte. */
#include <stdint.h>
#include <string.h>
uint32_t bench(uint16_t seed) {
    uint16_t text = 97 ^ (seed & 3);
    uint8_t set[2] = {65 ^ (seed & 3), 0};
    char *rest;
    const char *at = strtok_r((char *)&text, (char *)set, &rest);
    return (at ? at - (char *)&text : 99) + text;
}
