#include <string.h>
#include "check.h"

static CAMILLE_PAGED uint8_t store[4 * CAMILLE_PAGE_SIZE];

static CAMILLE_BYTECODE int length(const char *text) { return strlen(text); }

int test_taking(void)
{
    uint16_t before = camille_free_pages();
    CHECK(camille_taken(store, 0, 4) == 0 && store[300] == 0);
    CHECK(camille_take(store, 1, 2));
    CHECK(camille_taken(store, 0, 4) == 2 && camille_free_pages() == before - 2);
    strcpy((char *)store + 300, "paged");
    CHECK(length((char *)store + 300) == 5);
    return 0;
}

int test_releasing(void)
{
    store[300] = 7;
    camille_release(store, 1, 1);
    CHECK(store[300] == 0 && camille_taken(store, 0, 4) == 1);
    return 0;
}

int test_a_page_that_is_not_taken(void) // traps: write to a page that is not taken
{
    store[0] = 1;
    return 0;
}

int test_past_the_end(void) // traps: out of bounds
{
    return camille_take(store, 3, 2);
}
