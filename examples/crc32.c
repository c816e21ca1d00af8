/* Byte arrays in and out of an export: camille run examples/crc32.c crc32 313233343536373839 */
#include <camille.h>

uint32_t crc32(const uint8_t *data)
{
    uint32_t crc = 0xFFFFFFFF;
    size_t length = camille_length(data);

    for (size_t i = 0; i < length; i++) {
        crc ^= data[i];
        for (uint8_t bit = 0; bit < 8; bit++) {
            crc = crc & 1 ? (crc >> 1) ^ 0xEDB88320 : crc >> 1;
        }
    }
    return ~crc;
}

/* The same, as four bytes with the low one first. */
const uint8_t *crc32_bytes(const uint8_t *data)
{
    static uint32_t crc;

    crc = crc32(data);
    return camille_slice(&crc, sizeof crc);
}
