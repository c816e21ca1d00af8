/* A faulty extension: nothing holds `slot` within the history. */
#include <camille.h>

static CAMILLE_PERSISTENT uint16_t history[4];
static CAMILLE_PERSISTENT uint16_t funds = 100;

uint16_t balance(void)
{
    return funds;
}

uint16_t pay(uint8_t slot, uint16_t amount)
{
    funds -= amount;
    history[slot] = amount;
    return funds;
}
