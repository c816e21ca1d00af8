/* SHA-1 (FIPS 180-4) of a 150-byte message, given to a streaming context in uneven pieces. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ROTL(x, n) (((x) << (n)) | ((x) >> (32 - (n))))

typedef struct {
    uint32_t state[5];
    uint32_t length;
    uint8_t block[64];
} sha1_context;

static sha1_context context;
static uint8_t message[150];

static void sha1_compress(uint32_t state[5], const uint8_t block[64])
{
    uint32_t w[16];
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    int t;

    for (t = 0; t < 16; t++) {
        w[t] = (uint32_t)block[4 * t] << 24 | (uint32_t)block[4 * t + 1] << 16
             | (uint32_t)block[4 * t + 2] << 8 | block[4 * t + 3];
    }
    for (t = 0; t < 80; t++) {
        uint32_t f, k, temp;

        if (t >= 16) {
            temp = w[(t + 13) & 15] ^ w[(t + 8) & 15] ^ w[(t + 2) & 15] ^ w[t & 15];
            w[t & 15] = ROTL(temp, 1);
        }
        if (t < 20) {
            f = (b & c) | (~b & d);
            k = 0x5A827999;
        } else if (t < 40) {
            f = b ^ c ^ d;
            k = 0x6ED9EBA1;
        } else if (t < 60) {
            f = (b & c) | (b & d) | (c & d);
            k = 0x8F1BBCDC;
        } else {
            f = b ^ c ^ d;
            k = 0xCA62C1D6;
        }
        temp = ROTL(a, 5) + f + e + k + w[t & 15];
        e = d;
        d = c;
        c = ROTL(b, 30);
        b = a;
        a = temp;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
}

static void sha1_init(sha1_context *ctx)
{
    static const uint32_t initial[5] = {
        0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0,
    };

    memcpy(ctx->state, initial, sizeof initial);
    ctx->length = 0;
}

static void sha1_update(sha1_context *ctx, const uint8_t *data, size_t size)
{
    while (size > 0) {
        size_t used = ctx->length % 64;
        size_t take = size < 64 - used ? size : 64 - used;

        memcpy(ctx->block + used, data, take);
        ctx->length += take;
        data += take;
        size -= take;
        if (used + take == 64) {
            sha1_compress(ctx->state, ctx->block);
        }
    }
}

static void sha1_final(sha1_context *ctx)
{
    uint32_t bits = ctx->length * 8;
    size_t used = ctx->length % 64;

    ctx->block[used++] = 0x80;
    memset(ctx->block + used, 0, 64 - used);
    if (used > 56) {
        sha1_compress(ctx->state, ctx->block);
        memset(ctx->block, 0, 64);
    }
    for (int i = 63; i >= 60; i--) {
        ctx->block[i] = (uint8_t)bits;
        bits >>= 8;
    }
    sha1_compress(ctx->state, ctx->block);
}

uint32_t bench(uint16_t seed)
{
    uint32_t folded = 0;

    for (size_t i = 0; i < sizeof message; i++) {
        seed = seed * 25173u + 13849u;
        message[i] = seed >> 8;
    }
    sha1_init(&context);
    sha1_update(&context, message, 37);
    sha1_update(&context, message + 37, sizeof message - 37);
    sha1_final(&context);
    for (int i = 0; i < 5; i++) {
        folded ^= context.state[i];
    }
    return folded;
}
