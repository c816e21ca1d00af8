#include "check.h"

struct receipt { uint8_t number; int balance; };

CAMILLE_PUBLIC("bank") int balance(void);
CAMILLE_PUBLIC("bank") struct receipt debit(int amount, uint8_t unused);
CAMILLE_PUBLIC("bank") int sum(const uint8_t *bytes, uint8_t count);
CAMILLE_PUBLIC("bank") void credit(int amount, const char *reason);
CAMILLE_PUBLIC("bank") void watch(void (*watcher)(void), CAMILLE_KEEPS uint8_t *);
CAMILLE_PUBLIC("bank") void never_called(void);
