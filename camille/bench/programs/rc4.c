/* RC4: the key schedule, then four packets encrypted in place. */
#include <stdint.h>

struct rc4 {
    uint8_t i, j;
    uint8_t s[256];
};

static struct rc4 cipher;
static uint8_t packet[128];

static void swap(uint8_t *a, uint8_t *b)
{
    uint8_t t = *a;
    *a = *b;
    *b = t;
}

static void rc4_setup(struct rc4 *rc4, const uint8_t *key, int key_length)
{
    int i, j = 0, k = 0;

    for (i = 0; i < 256; i++)
        rc4->s[i] = i;
    for (i = 0; i < 256; i++) {
        j = (j + rc4->s[i] + key[k]) % 256;
        swap(&rc4->s[i], &rc4->s[j]);
        if (++k == key_length)
            k = 0;
    }
    rc4->i = rc4->j = 0;
}

static uint8_t rc4_next(struct rc4 *rc4)
{
    rc4->i++;
    rc4->j += rc4->s[rc4->i];
    swap(&rc4->s[rc4->i], &rc4->s[rc4->j]);
    return rc4->s[(rc4->s[rc4->i] + rc4->s[rc4->j]) & 0xff];
}

static void rc4_crypt(struct rc4 *rc4, uint8_t *data, int length)
{
    for (int n = 0; n < length; n++)
        data[n] ^= rc4_next(rc4);
}

uint32_t bench(uint16_t seed)
{
    uint8_t key[16];
    uint32_t hash = 5381;

    for (int i = 0; i < 16; i++) {
        seed = seed * 25173u + 13849u;
        key[i] = seed >> 8;
    }
    for (int i = 0; i < 128; i++)
        packet[i] = i;
    rc4_setup(&cipher, key, sizeof key);
    for (int length = 128; length > 64; length -= 16)
        rc4_crypt(&cipher, packet, length);
    for (int i = 0; i < 128; i++)
        hash = (hash << 5) + hash + packet[i];
    return hash;
}
