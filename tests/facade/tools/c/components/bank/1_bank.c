#include "bank.h"

static CAMILLE_PERSISTENT int funds = 100;
static void (*notify)(void);
static uint8_t *mailbox;

static inline int is_modest(int amount) { return amount < 50; }

CAMILLE_BIND(balance, CAMILLE_INLINE);
CAMILLE_BIND(credit, CAMILLE_STATIC, CAMILLE_GUARD(is_modest));
CAMILLE_BIND(never_called, CAMILLE_REFUSED);

int balance(void) { return funds; }
struct receipt debit(int amount, uint8_t unused) { return (struct receipt){1, funds -= amount}; }
void never_called(void) {}

int sum(const uint8_t *bytes, uint8_t count)
{
    int total = 0;
    while (count--)
        total += *bytes++;
    return total;
}

void credit(int amount, const char *reason)
{
    funds += amount;
    if (notify) {
        *mailbox = *reason;
        notify();
    }
}

void watch(void (*watcher)(void), uint8_t *box)
{
    notify = watcher;
    mailbox = box;
}

int test_its_own_calls_are_not_guarded(void)
{
    uint8_t bytes[] = {1, 2};
    CHECK(is_modest(3));
    credit(100, "");
    CHECK(debit(100, 0).balance == 100 && sum(bytes, 2) == 3);
    return 0;
}
