#include "bank.h"

static const uint8_t prices[] = {10, 20, 30};
static CAMILLE_PERSISTENT uint8_t sold[] = {4, 5};
static uint8_t news, letter;

static void on_credit(void) { news++; }

int test_every_memory(void)
{
    uint8_t local[] = {1, 2, 3};
    CHECK(sum(prices, 3) == 60 && sum(sold, 2) == 9 && sum(local, 3) == 6);
    CHECK(debit(30, 0).balance == 70 && balance() == 70);
    return 0;
}

int test_a_callback_changes_statics(void)
{
    watch(on_credit, &letter);
    news = letter = 0;
    credit(1, "x");
    CHECK(news == 1 && letter == 'x');
    return 0;
}

int test_the_guard(void) // traps: access denied
{
    credit(50, "");
    return 0;
}

int test_the_guard_through_a_pointer(void) // traps: access denied
{
    static void (*pay)(int, const char *) = credit;
    pay(50, "");
    return 0;
}
