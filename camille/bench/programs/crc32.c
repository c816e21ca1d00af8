/* CRC-32 (as in zlib) from a table of nibbles, and Adler-32, over records of several lengths. */
#include <stddef.h>
#include <stdint.h>

#define ADLER_BASE 65521UL

static const uint32_t crc_table[16] = {
    0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
    0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
};

static unsigned char buffer[300];

static uint32_t crc32(uint32_t crc, const void *data, size_t size)
{
    const unsigned char *p = data;

    crc = ~crc;
    while (size--) {
        crc ^= *p++;
        crc = (crc >> 4) ^ crc_table[crc & 15];
        crc = (crc >> 4) ^ crc_table[crc & 15];
    }
    return ~crc;
}

/* The sums cannot overflow within 5,552 bytes, so they are reduced once. */
static uint32_t adler32(const unsigned char *p, size_t size)
{
    const unsigned char *end = p + size;
    uint32_t low = 1, high = 0;

    for (; p != end; p++) {
        low += *p;
        high += low;
    }
    return (high % ADLER_BASE) << 16 | low % ADLER_BASE;
}

uint32_t bench(uint16_t seed)
{
    uint32_t crc = 0;

    for (size_t i = 0; i < sizeof buffer; i++) {
        seed = seed * 25173u + 13849u;
        buffer[i] = seed >> 8;
    }
    for (size_t start = 0; start < sizeof buffer; start += 75) {
        crc = crc32(crc, buffer + start, sizeof buffer - start);
    }
    return crc ^ adler32(buffer, sizeof buffer);
}
