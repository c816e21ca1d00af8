#pragma once
#include <stdint.h>

typedef struct stack stack;
extern const uint8_t primes[];
extern const char *const greeting;
int shared_count; /* a tentative definition in each file, which avr-gcc merges */

stack *the_stack(void);
void push(stack *onto, int value);
int pop(stack *from);
int helper_of_stack(void);
void visit(void (*visitor)(void *context, int value), void *context);

inline int square(int value) { return value * value; }
static inline int ticket(void)
{
    static int next;
    return ++next;
}
