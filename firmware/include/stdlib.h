/* A card has no heap and no process, so little of this header is left. */
#ifndef CAMILLE_STDLIB_H
#define CAMILLE_STDLIB_H

#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

int abs(int value);
long labs(long value);

/* Traps, as a failed assertion does. */
void abort(void);

#endif
