#include "../check.h"
#include "stack.h"
#include "stack.h"

struct private { const char **a; long b; };
struct holder { stack *held; int *sum; };

int *shared_pointer;
static int state = 10;
static int helper(void) { return state + ticket(); }
static int shadowed(void) { return 1; }

static void add(void *context, int value) { *((struct holder *)context)->sum += value; }

static void checks(void)
{
    int sum = 0;
    const char *text = greeting;
    struct private own = {&text};
    struct holder holder = {the_stack(), &sum};
    push(holder.held, primes[N(3)]);
    push(holder.held, square(N(3)));
    visit(add, &holder);
    CHECK(sum == 16 && pop(holder.held) == 9 && pop(the_stack()) == 7 && shared_count == 2);
    CHECK(helper() == 11 && helper() == 12 && helper_of_stack() == 22 && shadowed() == 1);
    CHECK(strlen(*own.a) == 5 && *shared_pointer == 20);
}
