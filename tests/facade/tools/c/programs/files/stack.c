#include "stack.h"

struct stack { int *top; int cells[4]; };
struct private { int *a; long b; };

extern inline int square(int value);

const uint8_t primes[] = {2, 3, 5, 7};
const char *const greeting = "hello";
static int state = 20;
int *shared_pointer = &state;
static stack only = {only.cells};

static int helper(void)
{
    struct private own = {&state, 1};
    return *own.a + own.b + ticket();
}

int helper_of_stack(void) { return helper(); }
int shadowed(void) { return 2; }
stack *the_stack(void) { return &only; }
int pop(stack *from) { return *--from->top; }

void push(stack *onto, int value)
{
    *onto->top++ = value;
    shared_count++;
}

void visit(void (*visitor)(void *, int), void *context)
{
    for (int *cell = only.cells; cell < only.top; cell++)
        visitor(context, *cell);
}
