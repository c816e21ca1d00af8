/* Each program defines `checks`, and `run` gives the line of the first that fails, or 0. */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CAMILLE__
#include <camille.h>
#else
#define CAMILLE_PERSISTENT
#define CAMILLE_STICKY
#endif

/* No compiler knows that this is 0, so `N(5)` is computed with at run time. */
static int zero;
#define N(number) ((number) + zero)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static int failed_line;

static void check(bool holds, int line)
{
    if (!holds && !failed_line)
        failed_line = line;
}

#define CHECK(condition) check(condition, __LINE__)

static void checks(void);

int run(int nothing)
{
    zero = nothing;
    checks();
    return failed_line;
}

#endif
