/* Speck64/128 in CBC mode: twelve blocks encrypted, and decrypted again. */
#include <stdint.h>

#define ROUNDS 27
#define BLOCKS 12

typedef uint32_t u32;
typedef struct { u32 x, y; } block_t;

static u32 round_keys[ROUNDS];
static block_t text[BLOCKS];

static inline u32 ror(u32 value, unsigned count) { return value >> count | value << (32 - count); }
static inline u32 rol(u32 value, unsigned count) { return value << count | value >> (32 - count); }

static void mix(u32 *x, u32 *y, u32 key)
{
    *x = (ror(*x, 8) + *y) ^ key;
    *y = rol(*y, 3) ^ *x;
}

static void unmix(u32 *x, u32 *y, u32 key)
{
    *y = ror(*y ^ *x, 3);
    *x = rol((*x ^ key) - *y, 8);
}

static void expand_key(const u32 key[4])
{
    u32 k = key[0];
    u32 l[3] = {key[1], key[2], key[3]};

    for (unsigned i = 0; i < ROUNDS; i++) {
        round_keys[i] = k;
        mix(&l[i % 3], &k, i);
    }
}

static block_t encrypt(block_t block)
{
    for (int i = 0; i < ROUNDS; i++)
        mix(&block.x, &block.y, round_keys[i]);
    return block;
}

static block_t decrypt(block_t block)
{
    for (int i = ROUNDS - 1; i >= 0; i--)
        unmix(&block.x, &block.y, round_keys[i]);
    return block;
}

uint32_t bench(uint16_t seed)
{
    u32 key[4] = {0x03020100, 0x0b0a0908, 0x13121110, 0x1b1a1918};
    block_t chain = {0, 0};
    u32 sum = 0;

    key[0] ^= seed;
    expand_key(key);
    for (int i = 0; i < BLOCKS; i++) {
        chain.x ^= 0x3b726574 + i;
        chain.y ^= 0x7475432d;
        text[i] = chain = encrypt(chain);
    }
    for (int i = BLOCKS - 1; i > 0; i--) {
        block_t plain = decrypt(text[i]);
        sum += (plain.x ^ text[i - 1].x) + (plain.y ^ text[i - 1].y);
    }
    return sum ^ chain.x ^ chain.y;
}
