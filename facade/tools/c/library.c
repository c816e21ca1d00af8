/* The library, in the same checked C as its callers. A program gets the functions that it uses and
 * does not define. Each stands alone, since it is copied for every line that calls it. */
typedef unsigned size_t;
typedef unsigned char byte;

void __builtin_camille_debug(const void *bytes, size_t size);
void *__builtin_camille_slice(const void *bytes, size_t size);

/* A direct call of these three is translated in place. They are here to be pointed to. */

void *memcpy(void *target, const void *source, size_t size)
{
    return __builtin_memcpy(target, source, size);
}

void *memmove(void *target, const void *source, size_t size)
{
    return __builtin_memmove(target, source, size);
}

void *memset(void *target, int value, size_t size)
{
    return __builtin_memset(target, value, size);
}

/* All `size` bytes of both must exist, wherever the first difference is. */
int memcmp(const void *a, const void *b, size_t size)
{
    const byte *left = __builtin_camille_slice(a, size);
    const byte *right = __builtin_camille_slice(b, size);
    for (size_t i = 0; i < size; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}

void *memchr(const void *bytes, int wanted, size_t size)
{
    for (const byte *at = bytes; size > 0; at++, size--)
        if (*at == (byte)wanted)
            return (void *)at;
    return 0;
}

size_t strlen(const char *text)
{
    const char *end = text;
    while (*end)
        end++;
    return end - text;
}

size_t strnlen(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && text[length])
        length++;
    return length;
}

int strcmp(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return (byte)*a - (byte)*b;
}

int strncmp(const char *a, const char *b, size_t most)
{
    for (; most > 0; a++, b++, most--)
        if (!*a || *a != *b)
            return (byte)*a - (byte)*b;
    return 0;
}

char *strcpy(char *target, const char *source)
{
    char *at = target;
    while ((*at++ = *source++))
        continue;
    return target;
}

char *strncpy(char *target, const char *source, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((target[i] = *source))
            source++;
    return target;
}

char *strcat(char *target, const char *source)
{
    char *at = target;
    while (*at)
        at++;
    while ((*at++ = *source++))
        continue;
    return target;
}

char *strncat(char *target, const char *source, size_t most)
{
    char *at = target;
    while (*at)
        at++;
    for (; most > 0 && *source; most--)
        *at++ = *source++;
    *at = 0;
    return target;
}

char *strchr(const char *text, int wanted)
{
    for (; *text != (char)wanted; text++)
        if (!*text)
            return 0;
    return (char *)text;
}

char *strrchr(const char *text, int wanted)
{
    const char *last = 0;
    do {
        if (*text == (char)wanted)
            last = text;
    } while (*text++);
    return (char *)last;
}

char *strstr(const char *text, const char *wanted)
{
    do {
        size_t same = 0;
        while (wanted[same] && text[same] == wanted[same])
            same++;
        if (!wanted[same])
            return (char *)text;
    } while (*text++);
    return 0;
}

int abs(int value) { return value < 0 ? -value : value; }
long labs(long value) { return value < 0 ? -value : value; }

int atoi(const char *text)
{
    while (*text == ' ' || ('\t' <= *text && *text <= '\r'))
        text++;
    int sign = *text == '-' ? -1 : 1, value = 0;
    if (*text == '-' || *text == '+')
        text++;
    for (; '0' <= *text && *text <= '9'; text++)
        value = 10 * value + (*text - '0');
    return sign * value;
}

typedef int comparison(const void *a, const void *b);

/* Shell's sort, which needs no stack. */
void qsort(void *items, size_t count, size_t size, comparison *compare)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t next = gap; next < count; next++)
            for (size_t i = next; i >= gap; i -= gap) {
                byte *later = (byte *)items + i * size, *earlier = later - gap * size;
                if (compare(earlier, later) <= 0)
                    break;
                for (size_t at = 0; at < size; at++) {
                    byte old = earlier[at];
                    earlier[at] = later[at];
                    later[at] = old;
                }
            }
    }
}

void *bsearch(const void *key, const void *items, size_t count, size_t size, comparison *compare)
{
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        byte *item = (byte *)items + middle * size;
        int order = compare(key, item);
        if (order == 0)
            return item;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

#define WITHIN(c, first, last) ((unsigned)(c) - (first) <= (unsigned)((last) - (first)))
#define IS_DIGIT(c) WITHIN(c, '0', '9')
#define IS_LETTER(c) WITHIN((c) | 0x20, 'a', 'z')

int isalnum(int c) { return IS_LETTER(c) || IS_DIGIT(c); }
int isalpha(int c) { return IS_LETTER(c); }
int isblank(int c) { return c == ' ' || c == '\t'; }
int iscntrl(int c) { return WITHIN(c, 0, 0x1F) || c == 0x7F; }
int isdigit(int c) { return IS_DIGIT(c); }
int isgraph(int c) { return WITHIN(c, '!', '~'); }
int islower(int c) { return WITHIN(c, 'a', 'z'); }
int isprint(int c) { return WITHIN(c, ' ', '~'); }
int ispunct(int c) { return WITHIN(c, '!', '~') && !IS_LETTER(c) && !IS_DIGIT(c); }
int isspace(int c) { return c == ' ' || WITHIN(c, '\t', '\r'); }
int isupper(int c) { return WITHIN(c, 'A', 'Z'); }
int isxdigit(int c) { return IS_DIGIT(c) || WITHIN(c | 0x20, 'a', 'f'); }
int tolower(int c) { return WITHIN(c, 'A', 'Z') ? c + ('a' - 'A') : c; }
int toupper(int c) { return WITHIN(c, 'a', 'z') ? c - ('a' - 'A') : c; }

void camille_print(const char *text)
{
    const char *end = text;
    while (*end)
        end++;
    __builtin_camille_debug(text, end - text);
}

unsigned __builtin_bswap16(unsigned value) { return value << 8 | value >> 8; }

unsigned long __builtin_bswap32(unsigned long value)
{
    return value << 24 | (value & 0xFF00) << 8 | (value >> 8 & 0xFF00) | value >> 24;
}

/* These take the same time for every value, as a cipher may rely on. */
#define BITS(value) (8 * (int)sizeof(value))
#define COUNT_ONES(name, type, before, after) \
    int name(type value)                      \
    {                                         \
        byte ones = 0;                        \
        before;                               \
        for (byte i = 0; i < BITS(type); i++) \
            ones += value & 1, value >>= 1;   \
        return after;                         \
    }
#define KEEP_TRAILING_ZEROS value = ~value & (value - 1)
#define FILL_BELOW_HIGHEST_ONE                             \
    for (byte shift = 1; shift < BITS(value); shift <<= 1) \
    value |= value >> shift

COUNT_ONES(__builtin_popcount, unsigned, , ones)
COUNT_ONES(__builtin_popcountl, unsigned long, , ones)
COUNT_ONES(__builtin_parity, unsigned, , ones & 1)
COUNT_ONES(__builtin_parityl, unsigned long, , ones & 1)
COUNT_ONES(__builtin_ctz, unsigned, KEEP_TRAILING_ZEROS, ones)
COUNT_ONES(__builtin_ctzl, unsigned long, KEEP_TRAILING_ZEROS, ones)
COUNT_ONES(__builtin_clz, unsigned, FILL_BELOW_HIGHEST_ONE, 16 - ones)
COUNT_ONES(__builtin_clzl, unsigned long, FILL_BELOW_HIGHEST_ONE, 32 - ones)
