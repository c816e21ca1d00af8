/* MurmurHash3 (32 bits) and FNV-1a as the two hashes of a Bloom filter. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FILTER_BITS 512

static uint8_t filter[FILTER_BITS / 8];
static uint8_t keys[96];

static uint32_t rotl32(uint32_t x, int8_t r)
{
    return (x << r) | (x >> (32 - r));
}

static uint32_t scramble(uint32_t k)
{
    return rotl32(k * 0xcc9e2d51, 15) * 0x1b873593;
}

static uint32_t murmur3(const uint8_t *key, size_t length, uint32_t h)
{
    uint32_t k;

    for (size_t blocks = length / 4; blocks; blocks--) {
        memcpy(&k, key, sizeof k);
        key += sizeof k;
        h = rotl32(h ^ scramble(k), 13) * 5 + 0xe6546b64;
    }
    k = 0;
    switch (length & 3) {
    case 3:
        k ^= (uint32_t)key[2] << 16;
        /* fall through */
    case 2:
        k ^= (uint32_t)key[1] << 8;
        /* fall through */
    case 1:
        h ^= scramble(k ^ key[0]);
    }
    h ^= length;
    h = (h ^ h >> 16) * 0x85ebca6b;
    h = (h ^ h >> 13) * 0xc2b2ae35;
    return h ^ h >> 16;
}

static uint32_t fnv1a(const uint8_t *key, size_t length)
{
    uint32_t h = 2166136261u;

    for (size_t i = 0; i < length; i++)
        h = (h ^ key[i]) * 16777619u;
    return h;
}

/* Returns whether the key seemed to be there already. */
static bool insert(const uint8_t *key, size_t length)
{
    uint32_t first = murmur3(key, length, 0), stride = fnv1a(key, length);
    bool present = true;

    for (uint8_t probe = 0; probe < 3; probe++) {
        unsigned bit = first % FILTER_BITS;

        if (!(filter[bit / 8] & (1 << bit % 8)))
            present = false;
        filter[bit / 8] |= 1 << bit % 8;
        first += stride;
    }
    return present;
}

uint32_t bench(uint16_t seed)
{
    uint32_t repeats = 0;

    memset(filter, 0, sizeof filter);
    for (size_t i = 0; i < sizeof keys; i++) {
        seed = seed * 25173u + 13849u;
        keys[i] = seed >> 8;
    }
    for (size_t i = 0; i < 40; i++)
        repeats += insert(&keys[2 * i], 5 + i % 8);
    return murmur3(filter, sizeof filter, repeats);
}
