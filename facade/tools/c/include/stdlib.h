/* A card has no heap and no process, so this has only the functions on integers. */
#ifndef CAMILLE_STDLIB_H
#define CAMILLE_STDLIB_H

#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long long quot, rem; } lldiv_t;

int abs(int value);
long labs(long value);
long long llabs(long long value);
div_t div(int dividend, int divisor);
ldiv_t ldiv(long dividend, long divisor);
lldiv_t lldiv(long long dividend, long long divisor);

int atoi(const char *text);
long atol(const char *text);
long long atoll(const char *text);
long strtol(const char *text, char **end, int base);
unsigned long strtoul(const char *text, char **end, int base);
long long strtoll(const char *text, char **end, int base);
unsigned long long strtoull(const char *text, char **end, int base);
char *itoa(int value, char *text, int base);
char *utoa(unsigned value, char *text, int base);
char *ltoa(long value, char *text, int base);
char *ultoa(unsigned long value, char *text, int base);

/* Anyone can predict these numbers. For a secret or a challenge, use camille_random. */
#define RAND_MAX 0x7FFF
#define RANDOM_MAX 0x7FFFFFFF
int rand(void);
int rand_r(unsigned long *state);
void srand(unsigned seed);
long random(void);
long random_r(unsigned long *state);
void srandom(unsigned long seed);

void qsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
void *bsearch(const void *key, const void *items, size_t count, size_t size,
              int (*compare)(const void *, const void *));

/* Traps, as a failed assertion does. */
void abort(void);

#endif
