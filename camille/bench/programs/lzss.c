/* LZSS with a 32-byte window: a flag byte, then eight literals or (distance, length) bytes. */
#include <stdint.h>

#define SIZE 150
#define WINDOW 32
#define MIN_MATCH 2
#define MAX_MATCH 9

static uint8_t original[SIZE], restored[SIZE];
static uint8_t packed[SIZE + SIZE / 8 + 1];

static unsigned longest_match(const uint8_t *src, unsigned pos, unsigned size, unsigned *distance)
{
    unsigned best = 0;
    unsigned start = pos > WINDOW ? pos - WINDOW : 0;

    for (unsigned from = start; from < pos; from++) {
        unsigned n = 0;

        while (n < MAX_MATCH && pos + n < size && src[from + n] == src[pos + n])
            n++;
        if (n > best) {
            best = n;
            *distance = pos - from;
        }
    }
    return best;
}

static unsigned compress(uint8_t *dst, const uint8_t *src, unsigned size)
{
    unsigned in = 0, out = 0, flags_at = 0;
    uint8_t mask = 0;

    while (in < size) {
        unsigned distance = 0;
        unsigned length = longest_match(src, in, size, &distance);

        if (mask == 0) {
            flags_at = out++;
            dst[flags_at] = 0;
            mask = 1;
        }
        if (length >= MIN_MATCH) {
            dst[flags_at] |= mask;
            dst[out++] = (distance - 1) << 3 | (length - MIN_MATCH);
            in += length;
        } else {
            dst[out++] = src[in++];
        }
        mask <<= 1;
    }
    return out;
}

static unsigned expand(uint8_t *dst, const uint8_t *src, unsigned size)
{
    const uint8_t *end = src + size;
    uint8_t *out = dst;

    while (src < end) {
        uint8_t flags = *src++;

        for (uint8_t bit = 0; bit < 8 && src < end; bit++, flags >>= 1) {
            uint8_t code = *src++;

            if (flags & 1) {
                const uint8_t *from = out - (code >> 3) - 1;
                uint8_t length = (code & 7) + MIN_MATCH;

                do {
                    *out++ = *from++;
                } while (--length);
            } else {
                *out++ = code;
            }
        }
    }
    return out - dst;
}

uint32_t bench(uint16_t seed)
{
    unsigned i, packed_size, size;
    uint16_t sum = 0;

    for (i = 0; i < SIZE; i++) {
        seed = seed * 25173u + 13849u;
        original[i] = "etaoin  "[seed >> 13];
    }
    packed_size = compress(packed, original, SIZE);
    size = expand(restored, packed, packed_size);
    for (i = 0; i < size; i++) {
        if (restored[i] != original[i])
            return 0;
    }
    for (i = 0; i < packed_size; i++)
        sum = sum * 31u + packed[i];
    return (uint32_t)packed_size << 24 | (uint32_t)size << 16 | sum;
}
