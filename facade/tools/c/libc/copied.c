/* The small functions of the library, in the same checked C as its callers. A program gets the functions that it uses and
 * does not define. Each stands alone, since it is copied for every line that calls it. */
typedef unsigned size_t;
typedef unsigned char byte;

void __builtin_camille_debug(const void *bytes, size_t size);
void *__builtin_camille_slice(const void *bytes, size_t size);

#define WITHIN(c, first, last) ((unsigned)(c) - (first) <= (unsigned)((last) - (first)))
/* Moves a pointer to the end of its string. The loop is quickest if it steps as it reads. */
#define SKIP_TEXT(at) do { while (*at++) continue; at--; } while (0)
#define UPPER(c) (WITHIN(c, 'a', 'z') ? (c) - ('a' - 'A') : (c))
#define LOWER(c) (WITHIN(c, 'A', 'Z') ? (c) + ('a' - 'A') : (c))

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

/* It takes one time for all data: it reads every byte, and has no branch on any. It subtracts
 * the two as big-endian numbers, so the last borrow is the sign. */
int memcmp(const void *a, const void *b, size_t size)
{
    const byte *left = __builtin_camille_slice(a, size);
    const byte *right = __builtin_camille_slice(b, size);
    byte differences = 0, borrow = 0;
    for (left += size, right += size; size > 0; size--) {
        unsigned difference = *--left - *--right - borrow;
        differences |= difference;
        borrow = -(difference >> 8);
    }
    return differences - (borrow << 8);
}

/* It stands in for a memcmp whose result is only tested for 0. */
int __camille_memcmp_for_equality(const void *a, const void *b, size_t size)
{
    const byte *left = __builtin_camille_slice(a, size);
    const byte *right = __builtin_camille_slice(b, size);
    byte differences = 0;
    for (; size > 0; size--)
        differences |= *left++ ^ *right++;
    return differences;
}

void *memccpy(void *target, const void *source, int last, size_t size)
{
    byte *at = target;
    for (const byte *from = source; size > 0; size--)
        if ((*at++ = *from++) == (byte)last)
            return at;
    return 0;
}

void *memchr(const void *bytes, int wanted, size_t size)
{
    for (const byte *at = bytes; size > 0; at++, size--)
        if (*at == (byte)wanted)
            return (void *)at;
    return 0;
}

void *memrchr(const void *bytes, int wanted, size_t size)
{
    for (const byte *at = bytes; size > 0; size--)
        if (at[size - 1] == (byte)wanted)
            return (void *)(at + size - 1);
    return 0;
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    for (const byte *at = bytes; size >= wanted_size; at++, size--) {
        size_t same = 0;
        while (same < wanted_size && at[same] == ((const byte *)wanted)[same])
            same++;
        if (same == wanted_size)
            return (void *)at;
    }
    return 0;
}

size_t strlen(const char *text)
{
    const char *end = text;
    SKIP_TEXT(end);
    return end - text;
}

size_t strnlen(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && text[length])
        length++;
    return length;
}

#define COMPARE_TEXTS(name)                \
    int name(const char *a, const char *b) \
    {                                      \
        byte left, right;                  \
        do                                 \
            left = *a++, right = *b++;     \
        while (left == right && left);     \
        return left - right;               \
    }

COMPARE_TEXTS(strcmp)
COMPARE_TEXTS(strcoll)

int strncmp(const char *a, const char *b, size_t most)
{
    for (; most > 0; most--) {
        byte left = *a++, right = *b++;
        if (left != right || !left)
            return left - right;
    }
    return 0;
}

int strcasecmp(const char *a, const char *b)
{
    while (*a && LOWER(*a) == LOWER(*b))
        a++, b++;
    return (byte)LOWER(*a) - (byte)LOWER(*b);
}

int strncasecmp(const char *a, const char *b, size_t most)
{
    for (; most > 0; a++, b++, most--)
        if (!*a || LOWER(*a) != LOWER(*b))
            return (byte)LOWER(*a) - (byte)LOWER(*b);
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
    char *at = target;
    for (char c = 1; size > 0; size--)
        *at++ = c = c ? *source++ : 0;
    return target;
}

char *strcat(char *target, const char *source)
{
    char *at = target;
    SKIP_TEXT(at);
    while ((*at++ = *source++))
        continue;
    return target;
}

char *strncat(char *target, const char *source, size_t most)
{
    char *at = target;
    SKIP_TEXT(at);
    for (; most > 0 && *source; most--)
        *at++ = *source++;
    *at = 0;
    return target;
}

size_t strlcpy(char *target, const char *source, size_t size)
{
    size_t length = 0;
    for (; source[length]; length++)
        if (length + 1 < size)
            target[length] = source[length];
    if (size > 0)
        target[length < size ? length : size - 1] = 0;
    return length;
}

size_t strlcat(char *target, const char *source, size_t size)
{
    size_t length = 0;
    while (length < size && target[length])
        length++;
    _Bool has_end = length < size;
    for (; *source; source++, length++)
        if (length + 1 < size)
            target[length] = *source;
    if (has_end)
        target[length < size ? length : size - 1] = 0;
    return length;
}

size_t strxfrm(char *target, const char *source, size_t size)
{
    size_t length = 0;
    while (source[length])
        length++;
    if (length < size)
        __builtin_memcpy(target, source, length + 1);
    return length;
}

char *strlwr(char *text)
{
    for (char *at = text; *at; at++)
        *at = LOWER(*at);
    return text;
}

char *strupr(char *text)
{
    for (char *at = text; *at; at++)
        *at = UPPER(*at);
    return text;
}

/* Of the characters from `first` up to `end`. It moves both. */
#define REVERSE(first, end)                 \
    for (char old; end - first > 1; first++) \
        old = *first, *first = *--end, *end = old

char *strrev(char *text)
{
    char *first = text, *end = text;
    SKIP_TEXT(end);
    REVERSE(first, end);
    return text;
}

char *strchrnul(const char *text, int wanted)
{
    while (*text && *text != (char)wanted)
        text++;
    return (char *)text;
}

char *strchr(const char *text, int wanted)
{
    char c;
    do
        c = *text++;
    while (c != (char)wanted && c);
    return c == (char)wanted ? (char *)text - 1 : 0;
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

char *strcasestr(const char *text, const char *wanted)
{
    do {
        size_t same = 0;
        while (wanted[same] && LOWER(text[same]) == LOWER(wanted[same]))
            same++;
        if (!wanted[same])
            return (char *)text;
    } while (*text++);
    return 0;
}

/* Moves `at` on to the string's end, or to the first character that is in `set`, or that is not. */
#define ADVANCE_UNTIL(is_in_set, at, set) \
    for (; *at; at++) {                   \
        const char *member = set;         \
        while (*member && *member != *at) \
            member++;                     \
        if ((*member != 0) == is_in_set)  \
            break;                        \
    }

size_t strspn(const char *text, const char *set)
{
    const char *end = text;
    ADVANCE_UNTIL(0, end, set)
    return end - text;
}

size_t strcspn(const char *text, const char *set)
{
    const char *end = text;
    ADVANCE_UNTIL(1, end, set)
    return end - text;
}

char *strpbrk(const char *text, const char *set)
{
    ADVANCE_UNTIL(1, text, set)
    return *text ? (char *)text : 0;
}

char *strsep(char **rest, const char *separators)
{
    char *token = *rest, *end = token;
    if (!token)
        return 0;
    ADVANCE_UNTIL(1, end, separators)
    *rest = *end ? end + 1 : 0;
    *end = 0;
    return token;
}

char *strtok_r(char *text, const char *separators, char **rest)
{
    char *token = text ? text : *rest;
    if (!token)
        return 0;
    ADVANCE_UNTIL(0, token, separators)
    char *end = token;
    ADVANCE_UNTIL(1, end, separators)
    *rest = *end ? end + 1 : 0;
    if (*end)
        *end = 0;
    return end == token ? 0 : token;
}

int abs(int value) { return value < 0 ? -value : value; }
long labs(long value) { return value < 0 ? -value : value; }
long long llabs(long long value) { return value < 0 ? -value : value; }

#define FROM_DECIMAL(name, type)                                 \
    type name(const char *text)                                  \
    {                                                            \
        while (*text == ' ' || ('\t' <= *text && *text <= '\r')) \
            text++;                                              \
        type sign = *text == '-' ? -1 : 1, value = 0;            \
        if (*text == '-' || *text == '+')                        \
            text++;                                              \
        for (; '0' <= *text && *text <= '9'; text++)             \
            value = 10 * value + (*text - '0');                  \
        return sign * value;                                     \
    }

FROM_DECIMAL(atoi, int)
FROM_DECIMAL(atol, long)
FROM_DECIMAL(atoll, long long)

/* As in avr-libc, only a decimal has a sign, and a base that is not 2 to 36 gives no digits. */
#define TO_TEXT(name, type, unsigned_type)                            \
    char *name(type value, char *text, int base)                      \
    {                                                                 \
        unsigned_type rest = value;                                   \
        char *first = text;                                           \
        if (base == 10 && value < 0)                                  \
            *first++ = '-', rest = -rest;                             \
        char *end = first;                                            \
        if (WITHIN(base, 2, 36))                                      \
            do {                                                      \
                unsigned_type higher = rest / (byte)base;             \
                byte digit = rest - higher * base;                    \
                *end++ = digit + (digit < 10 ? '0' : 'a' - 10);       \
                rest = higher;                                        \
            } while (rest);                                           \
        *end = 0;                                                     \
        REVERSE(first, end);                                          \
        return text;                                                  \
    }

TO_TEXT(itoa, int, unsigned)
TO_TEXT(utoa, unsigned, unsigned)
TO_TEXT(ltoa, long, unsigned long)
TO_TEXT(ultoa, unsigned long, unsigned long)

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
int tolower(int c) { return LOWER(c); }
int toupper(int c) { return UPPER(c); }
int isascii(int c) { return WITHIN(c, 0, 0x7F); }
int toascii(int c) { return c & 0x7F; }

void camille_print(const char *text)
{
    const char *end = text;
    SKIP_TEXT(end);
    __builtin_camille_debug(text, end - text);
}

unsigned __builtin_bswap16(unsigned value) { return value << 8 | value >> 8; }

unsigned long __builtin_bswap32(unsigned long value)
{
    return value << 24 | (value & 0xFF00) << 8 | (value >> 8 & 0xFF00) | value >> 24;
}

unsigned long long __builtin_bswap64(unsigned long long value)
{
    return value << 56 | (value & 0xFF00) << 40 | (value & 0xFF0000) << 24 |
           (value & 0xFF000000) << 8 | (value >> 8 & 0xFF000000) | (value >> 24 & 0xFF0000) |
           (value >> 40 & 0xFF00) | value >> 56;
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
COUNT_ONES(__builtin_popcountll, unsigned long long, , ones)
COUNT_ONES(__builtin_parity, unsigned, , ones & 1)
COUNT_ONES(__builtin_parityl, unsigned long, , ones & 1)
COUNT_ONES(__builtin_parityll, unsigned long long, , ones & 1)
COUNT_ONES(__builtin_ctz, unsigned, KEEP_TRAILING_ZEROS, ones)
COUNT_ONES(__builtin_ctzl, unsigned long, KEEP_TRAILING_ZEROS, ones)
COUNT_ONES(__builtin_ctzll, unsigned long long, KEEP_TRAILING_ZEROS, ones)
COUNT_ONES(__builtin_clz, unsigned, FILL_BELOW_HIGHEST_ONE, 16 - ones)
COUNT_ONES(__builtin_clzl, unsigned long, FILL_BELOW_HIGHEST_ONE, 32 - ones)
COUNT_ONES(__builtin_clzll, unsigned long long, FILL_BELOW_HIGHEST_ONE, 64 - ones)

#define KEEP_UP_TO_LOWEST_ONE value = (value ^ (value - 1)) * (value != 0)

COUNT_ONES(ffs, int, KEEP_UP_TO_LOWEST_ONE, ones)
COUNT_ONES(ffsl, long, KEEP_UP_TO_LOWEST_ONE, ones)
COUNT_ONES(ffsll, long long, KEEP_UP_TO_LOWEST_ONE, ones)
