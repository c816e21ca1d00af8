/* An extension that others link, and that calls them back. v2/bell.c is an upgrade of it. */
#include "bell.h"

static CAMILLE_PERSISTENT uint16_t rings;
static CAMILLE_PERSISTENT uint16_t (*listening)(uint16_t rings);

void bell_listen(uint16_t (*listener)(uint16_t rings))
{
    listening = listener;
}

uint16_t ring(void)
{
    rings++;
    return listening ? listening(rings) : rings;
}
