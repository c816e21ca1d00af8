#include "check.h"

typedef int operation(int, int);

static int add(int a, int b) { return a + b; }
static int subtract(int a, int b) { return a - b; }
static int multiply(int a, int b) { return a * b; }

static operation *const fixed[] = {add, &subtract, multiply, NULL};
static operation *changing[2][2] = {{add}, {[1] = multiply}};
static const struct command { char name; int (*run)(int, int); } commands[] = {
    {'+', add},
    {'*', multiply},
    {0},
};

static int (*find(char name))(int, int)
{
    const struct command *command = commands;
    while (command->name && command->name != name)
        command++;
    return command->run;
}

static int fold(operation step, int count) { return count ? step(fold(step, count - 1), count) : 1; }

static void tables(void)
{
    CHECK(fixed[N(1)](5, 3) == 2 && (*fixed[N(2)])(5, 3) == 15 && (**add)(1, 2) == 3);
    changing[N(1)][0] = fixed[N(1)];
    CHECK(changing[1][N(0)](1, 2) == -1 && !changing[0][N(1)] && changing[0][0] == add);
    CHECK(find(N('*')) == multiply && find(N('?')) == NULL && find(N('+'))(2, 2) == 4);
    CHECK(fold(multiply, N(5)) == 120 && (zero ? add : subtract)(9, 1) == 8);
}

/* A context of integers. */
static void each_byte(const char *text, void (*visit)(void *, char), void *context)
{
    while (*text)
        visit(context, *text++);
}

struct tally { uint8_t count; uint16_t sum; };

static void tally(void *context, char c)
{
    struct tally *tally = context;
    tally->count++;
    tally->sum += c;
}

static void keep_last(char *last, char c) { *last = c; }

/* A context that holds pointers. */
struct sink { void (*put)(void *self, char c); void *self; };
struct writer { char *at, *end; };

static void write_upper(void *self, char c)
{
    struct writer *writer = (struct writer *)self;
    if (writer->at < writer->end)
        *writer->at++ = c - 32;
}

static void pour(const struct sink *sink, const char *text)
{
    for (; *text; text++)
        sink->put(sink->self, *text);
}

static void contexts(void)
{
    struct tally counted = {0};
    char last, line[4] = "";
    each_byte("abc", tally, &counted);
    each_byte("abc", (void (*)(void *, char))keep_last, &last);
    CHECK(counted.count == 3 && counted.sum == 294 && last == 'c');

    struct writer writer = {line, line + 3};
    struct sink sink = {write_upper, &writer};
    pour(&sink, "card");
    CHECK(memcmp(line, "CAR", 4) == 0 && sink.self == &writer && sink.self != NULL);
}

/* As cryptographic libraries wipe their keys. */
static void *(*const volatile wipe)(void *, int, size_t) = memset;

static void checks(void)
{
    tables();
    contexts();
    char key[] = "key";
    int (*compare)(const char *, const char *) = strcmp;
    wipe(key + 1, 0, 2);
    CHECK(compare(key, "k") == 0 && compare == strcmp);
}
