/* The service's cryptography, by itself. */
#include <camille.h>
#include <stdbool.h>
#include <string.h>

CAMILLE_SMALL_CODE;

#include "cobfit/crypto.c"

static uint8_t buffer[256];
static uint8_t result[FULL_DIGEST_SIZE];
static struct key key;

void set_key(const uint8_t *secret)
{
    prepare_key(&key, secret);
}

/* In parts, since a call has too little room for the longest message. */
void put(uint8_t offset, const uint8_t *bytes)
{
    memcpy(buffer + offset, bytes, camille_length(bytes));
}

const uint8_t *run(uint8_t length, bool is_keyed)
{
    digest(result, sizeof result, is_keyed ? &key : NULL, buffer, length);
    return result;
}
