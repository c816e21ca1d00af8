/* Base64 (RFC 4648): three messages encoded, decoded and compared. */
#include <stdint.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static uint8_t plain[120], decoded[120];
static char encoded[161];

static size_t base64_encode(char *out, const uint8_t *in, size_t length)
{
    char *p = out;
    size_t i;

    for (i = 0; i + 2 < length; i += 3) {
        *p++ = alphabet[in[i] >> 2];
        *p++ = alphabet[(in[i] & 0x03) << 4 | in[i + 1] >> 4];
        *p++ = alphabet[(in[i + 1] & 0x0f) << 2 | in[i + 2] >> 6];
        *p++ = alphabet[in[i + 2] & 0x3f];
    }
    if (i < length) {
        uint8_t next = i + 1 < length ? in[i + 1] : 0;

        *p++ = alphabet[in[i] >> 2];
        *p++ = alphabet[(in[i] & 0x03) << 4 | next >> 4];
        *p++ = i + 1 < length ? alphabet[(next & 0x0f) << 2] : '=';
        *p++ = '=';
    }
    *p = '\0';
    return p - out;
}

static int digit_value(char c)
{
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (c >= '0' && c <= '9') return c - '0' + 52;
    if (c == '+') return 62;
    if (c == '/') return 63;
    return -1;
}

/* Returns the number of bytes, or -1 for a bad character or too little room. */
static int base64_decode(uint8_t *out, int capacity, const char *in)
{
    unsigned pending = 0;
    int bits = 0, count = 0;

    for (; *in && *in != '='; in++) {
        int value = digit_value(*in);

        if (value < 0)
            return -1;
        pending = pending << 6 | value;
        bits += 6;
        if (bits >= 8) {
            if (count == capacity)
                return -1;
            bits -= 8;
            out[count++] = (pending >> bits) & 0xff;
        }
    }
    return count;
}

uint32_t bench(uint16_t seed)
{
    uint16_t a = 0, b = 0;

    for (size_t i = 0; i < sizeof plain; i++) {
        seed = seed * 25173u + 13849u;
        plain[i] = seed >> 8;
    }
    for (int length = 118; length <= 120; length++) {
        size_t size = base64_encode(encoded, plain, length);

        if (base64_decode(decoded, sizeof decoded, encoded) != length)
            return 0;
        if (memcmp(plain, decoded, length) != 0)
            return 1;
        for (size_t i = 0; i < size; i++) {
            a += encoded[i];
            b += a;
        }
    }
    return (uint32_t)b << 16 | a;
}
