/* A hash behind a context struct, with start, update and finish. */
#include "check.h"

typedef struct {
    uint32_t state[5];
    uint32_t length;
    union {
        uint8_t bytes[64];
        uint32_t words[16];
    } block;
} sha1_context;

static inline uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static void compress(sha1_context *context)
{
    uint32_t *w = context->block.words, v[5];
    memcpy(v, context->state, sizeof v);
    for (int t = 0; t < 80; t++) {
        uint32_t mixed, *word = &w[t & 15];
        if (t >= 16)
            *word = rotate(w[(t - 3) & 15] ^ w[(t - 8) & 15] ^ w[(t - 14) & 15] ^ *word, 1);
        switch (t / 20) {
        case 0: mixed = ((v[1] & v[2]) | (~v[1] & v[3])) + 0x5A827999; break;
        case 1: mixed = (v[1] ^ v[2] ^ v[3]) + 0x6ED9EBA1; break;
        case 2: mixed = ((v[1] & v[2]) | (v[3] & (v[1] | v[2]))) + 0x8F1BBCDC; break;
        default: mixed = (v[1] ^ v[2] ^ v[3]) + 0xCA62C1D6;
        }
        mixed += rotate(v[0], 5) + v[4] + *word;
        v[1] = rotate(v[1], 30);
        memmove(v + 1, v, 4 * sizeof *v);
        v[0] = mixed;
    }
    for (size_t i = 0; i < COUNT(v); i++)
        context->state[i] += v[i];
}

void sha1_start(sha1_context *context)
{
    *context = (sha1_context){{0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0}};
}

void sha1_update(sha1_context *context, const void *data, size_t size)
{
    for (const unsigned char *at = data; size--; at++) {
        context->block.bytes[context->length++ % 64 ^ 3] = *at;
        if (context->length % 64 == 0)
            compress(context);
    }
}

void sha1_finish(sha1_context *context, uint8_t digest[20])
{
    uint32_t bits = __builtin_bswap32(context->length * 8);
    sha1_update(context, "\x80", 1);
    while (context->length % 64 != 56)
        sha1_update(context, "", 1);
    sha1_update(context, &(uint32_t){0}, 4);
    sha1_update(context, &bits, sizeof bits);
    for (int i = 0; i < 20; i++)
        digest[i] = context->state[i >> 2] >> (24 - 8 * (i & 3));
    for (volatile uint8_t *at = (uint8_t *)context; at < (uint8_t *)(context + 1); at++)
        *at = 0;
}

/* The digest of "abc", as in RFC 3174. */
static void checks(void)
{
    sha1_context context;
    uint8_t digest[20];
    sha1_start(&context);
    sha1_update(&context, "abc", N(3));
    sha1_finish(&context, digest);
    CHECK(!memcmp(digest, "\xA9\x99\x3E\x36\x47\x06\x81\x6A\xBA\x3E", 10));
    CHECK(!memcmp(digest + 10, "\x25\x71\x78\x50\xC2\x6C\x9C\xD0\xD8\x9D", 10));
    CHECK(context.state[0] == 0);
}
