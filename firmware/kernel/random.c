/* The random generator: AES, under the card's seed, of a count that never repeats. */
#include "kernel.h"

static struct {
    uint32_t power_up; /* 0 until the first use since reset */
    uint32_t block;
} count;

void random_block(uint8_t block[BLOCK_SIZE])
{
    if (count.power_up == 0) {
        uint32_t next = sticky_get(BOOT_COUNTER, sizeof next) + 1;

        sticky_set(BOOT_COUNTER, sizeof next, next);
        count.power_up = next;
    }
    count.block++;
    memset(block, 0, BLOCK_SIZE);
    memcpy(block, &count, sizeof count);
    aes_encrypt_rom(block, identity.seed);
}

void service_random(uint16_t target, uint16_t size, uint8_t tag)
{
    uint8_t block[BLOCK_SIZE];

    for (uint16_t i = 0; i < size; i++) {
        if (i % BLOCK_SIZE == 0) {
            random_block(block);
        }
        store_byte(target + i, tag, block[i % BLOCK_SIZE]);
    }
}
