/* A card has no heap and no process, so little of this header is left. */
#ifndef CAMILLE_STDLIB_H
#define CAMILLE_STDLIB_H

#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

int abs(int value);
long labs(long value);
int atoi(const char *text);

/* The items must hold no pointers. */
void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
void *bsearch(const void *key, const void *items, size_t count, size_t size,
              int (*compare)(const void *, const void *));

/* Traps, as a failed assertion does. */
void abort(void);

#endif
