/* The random generator: AES, under the card's seed, of a count that never repeats. */
#include <util/atomic.h>

#include "kernel.h"

struct count {
    uint32_t power_ups; /* in which the generator was used */
    uint32_t blocks;    /* in this one */
    uint8_t zeros[8];
};

static uint32_t blocks_made;

static __attribute__((noinline)) void next_count(struct count *count)
{
    /* The time limit must not strike when a counter has half moved. */
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        if (blocks_made++ == 0) {
            sticky_set(BOOT_COUNTER, 4, sticky_get(BOOT_COUNTER, 4) + 1);
        }
    }
    count->power_ups = sticky_get(BOOT_COUNTER, 4);
    count->blocks = blocks_made;
    memset(count->zeros, 0, sizeof count->zeros);
}

void aes_encrypt_rom(uint8_t block[BLOCK_SIZE], const uint8_t key[KEY_SIZE])
{
    uint8_t copy[KEY_SIZE];

    memcpy_P(copy, key, KEY_SIZE);
    aes_encrypt(block, copy);
}

void random_block(uint8_t block[BLOCK_SIZE])
{
    next_count((struct count *)block);
    aes_encrypt_rom(block, identity.seed);
}

void service_random(uint16_t target, uint16_t size, uint8_t tag)
{
    uint8_t block[BLOCK_SIZE];

    for (uint8_t i = 0; size > 0; size--, i = (i + 1) % BLOCK_SIZE) {
        if (i == 0) {
            random_block(block);
        }
        store_byte(target++, tag, block[i]);
    }
}
