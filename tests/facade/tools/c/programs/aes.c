/* AES-128 as small libraries have it: bytes cast to a matrix, and a context struct. */
#include "check.h"

typedef uint8_t state_t[4][4];
struct aes { uint8_t round_keys[176]; };

static uint8_t sbox[256];

#define XTIME(x) ((uint8_t)((x) << 1 ^ ((x) >> 7 & 1) * 0x1B))
#define ROTATE(x, n) ((uint8_t)((x) << (n) | (x) >> (8 - (n))))

static void make_sbox(void)
{
    uint8_t power = 1, inverse = 1;
    do {
        power ^= XTIME(power);
        for (int shift = 1; shift <= 4; shift *= 2)
            inverse ^= inverse << shift;
        inverse ^= inverse & 0x80 ? 0x09 : 0;
        sbox[power] = 0x63 ^ inverse;
        for (int n = 1; n <= 4; n++)
            sbox[power] ^= ROTATE(inverse, n);
    } while (power != 1);
    sbox[0] = 0x63;
}

void aes_start(struct aes *aes, const uint8_t *key)
{
    uint8_t *word = aes->round_keys, constant = 1;
    memcpy(word, key, 16);
    for (word += 16; word != aes->round_keys + sizeof aes->round_keys; word += 4) {
        bool starts_round = (word - aes->round_keys) % 16 == 0;
        for (int i = 0; i < 4; i++)
            word[i] = word[i - 16] ^ (starts_round ? sbox[word[(i + 1) % 4 - 4]] : word[i - 4]);
        if (starts_round) {
            *word ^= constant;
            constant = XTIME(constant);
        }
    }
}

static void add_key(state_t *state, const uint8_t *key)
{
    for (uint8_t i = 0; i < 4; ++i)
        for (uint8_t j = 0; j < 4; ++j)
            (*state)[i][j] ^= key[i * 4 + j];
}

static void substitute_and_shift(state_t *state)
{
    state_t old;
    memcpy(old, state, sizeof(state_t));
    for (unsigned column = 0; column < 4; column++)
        for (unsigned row = 0; row < 4; row++)
            (*state)[column][row] = sbox[old[(column + row) & 3][row]];
}

static void mix(uint8_t column[4])
{
    const uint8_t first = column[0], all = column[0] ^ column[1] ^ column[2] ^ column[3];
    for (int row = 0; row < 4; row++) {
        uint8_t pair = column[row] ^ (row == 3 ? first : column[row + 1]);
        column[row] ^= all ^ XTIME(pair);
    }
}

void aes_encrypt(const struct aes *aes, uint8_t *block)
{
    state_t *state = (state_t *)block;
    add_key(state, aes->round_keys);
    for (uint8_t round = 1; round <= 10; ++round) {
        substitute_and_shift(state);
        for (int column = 0; column < 4 && round < 10; column++)
            mix((*state)[column]);
        add_key(state, &aes->round_keys[16 * round]);
    }
}

/* FIPS 197, appendix C.1. */
static void checks(void)
{
    struct aes aes;
    uint8_t key[16], block[16];
    for (int i = 0; i < 16; i++)
        key[i] = N(i), block[i] = 0x11 * i;
    make_sbox();
    aes_start(&aes, key);
    aes_encrypt(&aes, block);
    CHECK(!memcmp(block, "\x69\xc4\xe0\xd8\x6a\x7b\x04\x30\xd8\xcd\xb7\x80\x70\xb4\xc5\x5a", 16));
}
