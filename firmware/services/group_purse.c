/* A purse that a group of cards keeps together, through `cobfit`. See docs/reference/group.md.
 *
 * Any member may pay in or out. Every correct card applies the same payments in the same order, so
 * all refuse the same overdrafts, and no coin is spent twice. */
#include <assert.h>
#include <camille_cobfit.h>
#include <string.h>

CAMILLE_SMALL_CODE;

enum { CREDIT = 'C', DEBIT = 'D' };

struct payment {
    uint8_t kind;
    uint16_t amount;
    uint16_t reference; /* the payer's own, to tell its payments apart */
};

struct account {
    uint32_t balance;
    uint32_t accepted, refused;
};

static_assert(sizeof(struct account) == COBFIT_STATE_SIZE, "the account is the whole state");

CAMILLE_EXTENDS(replica) struct purse {};

static CAMILLE_PERSISTENT struct purse purse;

CAMILLE_METHOD void purse_apply(struct purse *self, uint8_t *state, uint8_t sender,
                                const uint8_t *payload, uint8_t length)
{
    struct account account;
    struct payment payment = {0};

    memcpy(&account, state, sizeof account);
    if (length == sizeof payment) {
        memcpy(&payment, payload, sizeof payment);
    }
    if (payment.kind == CREDIT && payment.amount <= UINT32_MAX - account.balance) {
        account.balance += payment.amount;
        account.accepted++;
    } else if (payment.kind == DEBIT && payment.amount <= account.balance) {
        account.balance -= payment.amount;
        account.accepted++;
    } else {
        account.refused++;
    }
    memcpy(state, &account, sizeof account);
}

static bool pay(uint8_t kind, uint16_t amount, uint16_t reference)
{
    struct payment payment = {kind, amount, reference};

    return cobfit_multicast(&purse, (const uint8_t *)&payment, sizeof payment);
}

/* Before the card takes its seat. */
bool attach(void)
{
    return cobfit_attach(&purse);
}

/* These give whether the payment is on its way. */
bool credit(uint16_t amount, uint16_t reference)
{
    return pay(CREDIT, amount, reference);
}

bool debit(uint16_t amount, uint16_t reference)
{
    return pay(DEBIT, amount, reference);
}

uint32_t balance(void)
{
    struct account account;

    cobfit_state((uint8_t *)&account);
    return account.balance;
}
