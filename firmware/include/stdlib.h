/* A card has no heap and no process, so little of this header is left. */
#ifndef CAMILLE_STDLIB_H
#define CAMILLE_STDLIB_H

#include <stddef.h>

static inline int abs(int value)
{
    return value < 0 ? -value : value;
}

static inline long labs(long value)
{
    return value < 0 ? -value : value;
}

#endif
