/* A state machine that splits text into names, numbers, strings and operators. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum state { START, IN_NAME, IN_NUMBER, IN_STRING, IN_ESCAPE, AFTER_SLASH, IN_COMMENT };
enum kind { NAME, NUMBER, STRING, OPERATOR, KINDS };

struct lexer {
    enum state state;
    uint16_t value;
    uint16_t digest;
    uint8_t counts[KINDS];
};

static const char *const fragments[8] = {
    "count_1 ", "= 4096", "; ", "\"a\\\"b\"", "// note\n", "(x+y)/2", " if ", "17*k",
};

static char text[320];

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void emit(struct lexer *lexer, enum kind kind)
{
    lexer->counts[kind]++;
    lexer->digest = (uint16_t)(lexer->digest << 3 | lexer->digest >> 13) ^ lexer->value;
    lexer->state = START;
}

/* Returns false if the character ends a token and must be fed again. */
static bool feed(struct lexer *lexer, char c)
{
    switch (lexer->state) {
    case START:
        lexer->value = c;
        if (is_letter(c)) {
            lexer->state = IN_NAME;
        } else if (is_digit(c)) {
            lexer->value = c - '0';
            lexer->state = IN_NUMBER;
        } else {
            switch (c) {
            case ' ':
            case '\t':
            case '\n':
                break;
            case '"':
                lexer->state = IN_STRING;
                break;
            case '/':
                lexer->state = AFTER_SLASH;
                break;
            default:
                emit(lexer, OPERATOR);
            }
        }
        break;
    case IN_NAME:
        if (!is_letter(c) && !is_digit(c)) {
            emit(lexer, NAME);
            return false;
        }
        lexer->value = lexer->value * 33u + c;
        break;
    case IN_NUMBER:
        if (!is_digit(c)) {
            emit(lexer, NUMBER);
            return false;
        }
        lexer->value = lexer->value * 10u + (c - '0');
        break;
    case IN_STRING:
        if (c == '"')
            emit(lexer, STRING);
        else if (c == '\\')
            lexer->state = IN_ESCAPE;
        else
            lexer->value += c;
        break;
    case IN_ESCAPE:
        lexer->value += c;
        lexer->state = IN_STRING;
        break;
    case AFTER_SLASH:
        if (c != '/') {
            emit(lexer, OPERATOR);
            return false;
        }
        lexer->state = IN_COMMENT;
        break;
    case IN_COMMENT:
        if (c == '\n')
            lexer->state = START;
        break;
    }
    return true;
}

static uint16_t compose(uint16_t seed)
{
    size_t used = 0;

    for (;;) {
        seed = seed * 25173u + 13849u;
        const char *fragment = fragments[seed >> 13];
        size_t length = strlen(fragment);

        if (used + length >= sizeof text)
            break;
        memcpy(text + used, fragment, length);
        used += length;
    }
    text[used] = '\0';
    return seed;
}

uint32_t bench(uint16_t seed)
{
    struct lexer lexer;
    uint16_t tokens = 0;

    memset(&lexer, 0, sizeof lexer);
    for (int round = 0; round < 3; round++) {
        seed = compose(seed);
        for (const char *p = text; *p != '\0';) {
            if (feed(&lexer, *p))
                p++;
        }
    }
    for (int kind = 0; kind < KINDS; kind++)
        tokens = tokens * 7u + lexer.counts[kind];
    return (uint32_t)tokens << 16 | lexer.digest;
}
