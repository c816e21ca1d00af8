/* Formatted output. A card has no files, so every stream is its debug output. */
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct __file FILE;

void __builtin_camille_debug(const void *bytes, size_t size);

#define DEBUG_CHUNK 48

/* What the module's formats may hold. formats.py clears the other bits, and their code is dropped. */
enum {
    LEFT, ZEROS, ALTERNATIVE, PLUS, WIDTH, PRECISION, STAR,
    LENGTH, LONG, LONG_LONG, CHARACTER, STRING, POINTER, SIGNED, OCTAL, HEX
};
static const uint16_t __camille_conversions[1] = {UINT16_MAX};
#define MAY(feature) (__camille_conversions[0] >> (feature) & 1)

#define MOST_DIGITS 22 /* of 64 bits in octal */
#define RECIPROCAL(base) (UINT16_MAX / (base) + 1)

/* Of the whole text, the characters whose `at` is below `room` are kept. These give the next `at`. */

static __attribute__((noinline)) size_t repeat(char *kept, size_t room, size_t at, char c, size_t count)
{
    for (; count > 0; count--, at++)
        if (at < room)
            kept[at] = c;
    return at;
}

static size_t put_text(char *kept, size_t room, size_t at, const char *text, size_t count)
{
    for (; count > 0; count--, at++, text++)
        if (at < room)
            kept[at] = *text;
    return at;
}

static void negate(uint8_t *bytes, uint8_t size)
{
    uint8_t carry = 1;
    for (uint8_t i = 0; i < size; i++) {
        bytes[i] = ~bytes[i] + carry;
        carry &= bytes[i] == 0;
    }
}

/* Long division a byte at a time, by a product, so that one loop serves every size and base. The
 * digits end at the array's end, and it gives the index of the first. Zero has none. */
static uint8_t to_digits(char *digits, uint8_t *bytes, uint8_t size, uint8_t base, char ten)
{
    uint16_t reciprocal = MAY(HEX) && base == 16    ? RECIPROCAL(16)
                          : MAY(OCTAL) && base == 8 ? RECIPROCAL(8)
                                                    : RECIPROCAL(10);
    uint8_t first = MOST_DIGITS;
    while (size > 0) {
        if (!bytes[size - 1]) {
            size--;
            continue;
        }
        uint8_t rest = 0;
        for (uint8_t i = size; i-- > 0;) {
            uint8_t byte = bytes[i];
            uint8_t quotient = (uint32_t)(uint16_t)(rest << 8 | byte) * reciprocal >> 16;
            bytes[i] = quotient;
            rest = byte - quotient * base;
        }
        digits[--first] = rest + (MAY(HEX) && rest >= 10 ? ten - 10 : '0');
    }
    return first;
}

static size_t excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

/* `at` starts below 0 to skip some of the text, and is given back at its end. A conversion that it
 * does not know, such as %n, traps. */
static __attribute__((noinline)) size_t __camille_format(const char *format, va_list arguments,
                                                         char *kept, size_t room, size_t at)
{
    for (char letter; (letter = *format++);) {
        if (letter != '%' || (letter = *format++) == '%') {
            if (at < room)
                kept[at] = letter;
            at++;
            continue;
        }

        bool is_left = false, has_zeros = false, is_alternative = false;
        char sign = 0;
        for (;; letter = *format++) {
            if (MAY(LEFT) && letter == '-')
                is_left = true;
            else if (MAY(ZEROS) && letter == '0')
                has_zeros = true;
            else if (MAY(ALTERNATIVE) && letter == '#')
                is_alternative = true;
            else if (MAY(PLUS) && (letter == '+' || letter == ' '))
                sign = sign == '+' ? '+' : letter;
            else
                break;
        }
        size_t width = 0;
        int precision = -1; /* negative if there is none */
        for (bool is_width = true; MAY(WIDTH) || MAY(PRECISION); is_width = false) {
            int number = 0;
            if (MAY(STAR) && letter == '*')
                number = va_arg(arguments, int), letter = *format++;
            for (; '0' <= letter && letter <= '9'; letter = *format++)
                number = 10 * number + (letter - '0');
            if (MAY(PRECISION) && !is_width)
                precision = number;
            else if (MAY(STAR) && number < 0)
                is_left = true, width = -number;
            else
                width = number;
            if (!MAY(PRECISION) || !is_width || letter != '.')
                break;
            letter = *format++;
        }
        uint8_t size = sizeof(int);
        if (MAY(LENGTH) && (letter == 'l' || letter == 'h')) {
            bool is_doubled = *format == letter;
            size = letter == 'h' ? 2 - is_doubled : 4 + 4 * is_doubled;
            format += is_doubled;
            letter = *format++;
        } else if (MAY(LENGTH) && (letter == 'j' || letter == 'z' || letter == 't')) {
            size = letter == 'j' ? sizeof(intmax_t) : sizeof(size_t);
            letter = *format++;
        }

        /* A field is a sign or 0x, zeros and a text, with spaces on one side. */
        char digits[MOST_DIGITS], hex_mark = 0;
        const char *text = digits;
        size_t length = 0, zeros = 0;
        if (MAY(CHARACTER) && letter == 'c') {
            digits[length++] = va_arg(arguments, int);
            has_zeros = sign = 0;
        } else if (MAY(STRING) && (letter | 0x20) == 's') {
            text = va_arg(arguments, char *);
            while (!(MAY(PRECISION) && length == (size_t)precision && precision >= 0) && text[length])
                length++;
            has_zeros = sign = 0;
        } else {
            union { unsigned two; uint32_t four; uint64_t eight; uint8_t bytes[8]; } number;
            bool is_signed = MAY(SIGNED) && (letter == 'd' || letter == 'i');
            bool is_pointer = MAY(POINTER) && letter == 'p';
            if (is_pointer)
                letter = 'x', size = sizeof(uintptr_t), is_alternative = true;
            uint8_t base = MAY(HEX) && (letter | 0x20) == 'x' ? 16 : MAY(OCTAL) && letter == 'o' ? 8 : 10;
            if (base == 10 && !is_signed && letter != 'u')
                __builtin_trap();
            if (is_pointer)
                number.two = (uintptr_t)va_arg(arguments, void *);
            else if (MAY(LONG_LONG) && size == 8)
                number.eight = va_arg(arguments, uint64_t);
            else if (MAY(LONG) && size == 4)
                number.four = va_arg(arguments, uint32_t);
            else
                number.two = va_arg(arguments, unsigned);
            if (!is_signed)
                sign = 0;
            else if (number.bytes[size - 1] & 0x80)
                negate(number.bytes, size), sign = '-';
            uint8_t first = to_digits(digits, number.bytes, size, base, letter - ('x' - 'a'));
            text += first, length = MOST_DIGITS - first;
            zeros = length == 0;
            if (MAY(PRECISION) && precision >= 0)
                zeros = excess(precision, length), has_zeros = false;
            if (is_alternative && base == 8 && !zeros)
                zeros = 1;
            if (is_alternative && base == 16 && length)
                sign = '0', hex_mark = letter;
        }
        size_t gap = MAY(WIDTH) ? excess(width, (sign != 0) + (hex_mark != 0) + zeros + length) : 0;
        if (gap && !is_left) {
            if (has_zeros)
                zeros += gap;
            else
                at = repeat(kept, room, at, ' ', gap);
        }
        if (sign)
            at = repeat(kept, room, at, sign, 1);
        if (hex_mark)
            at = repeat(kept, room, at, hex_mark, 1);
        if (zeros)
            at = repeat(kept, room, at, '0', zeros);
        at = put_text(kept, room, at, text, length);
        if (is_left)
            at = repeat(kept, room, at, ' ', gap);
    }
    return at;
}

#define FORWARD(call)              \
    va_list arguments;             \
    va_start(arguments, format);   \
    return call

int vsnprintf(char *text, size_t size, const char *format, va_list arguments)
{
    size_t length = __camille_format(format, arguments, text, size, 0);
    if (size > 0)
        text[length < size ? length : size - 1] = 0;
    return length;
}

int vsprintf(char *text, const char *format, va_list arguments)
{
    return vsnprintf(text, SIZE_MAX, format, arguments);
}

/* It formats the text again for each chunk. So the formatter never sends, and a security policy can
 * see that snprintf does not. */
int vprintf(const char *format, va_list arguments)
{
    char chunk[DEBUG_CHUNK];
    for (size_t sent = 0;; sent += DEBUG_CHUNK) {
        size_t left = __camille_format(format, arguments, chunk, DEBUG_CHUNK, -sent);
        __builtin_camille_debug(chunk, left < DEBUG_CHUNK ? left : DEBUG_CHUNK);
        if (left <= DEBUG_CHUNK)
            return sent + left;
    }
}

int vfprintf(FILE *stream, const char *format, va_list arguments)
{
    return vprintf(format, arguments);
}

int snprintf(char *text, size_t size, const char *format, ...)
{
    FORWARD(vsnprintf(text, size, format, arguments));
}

int sprintf(char *text, const char *format, ...) { FORWARD(vsprintf(text, format, arguments)); }
int printf(const char *format, ...) { FORWARD(vprintf(format, arguments)); }
int fprintf(FILE *stream, const char *format, ...) { FORWARD(vprintf(format, arguments)); }

int putchar(int c)
{
    uint8_t byte = c;
    __builtin_camille_debug(&byte, 1);
    return byte;
}

int fputs(const char *text, FILE *stream)
{
    size_t length = 0;
    while (text[length])
        length++;
    __builtin_camille_debug(text, length);
    return 0;
}

int puts(const char *text)
{
    fputs(text, NULL);
    putchar('\n');
    return 0;
}

size_t fwrite(const void *items, size_t size, size_t count, FILE *stream)
{
    for (size_t i = 0; i < count; i++, items = (const char *)items + size)
        __builtin_camille_debug(items, size);
    return size ? count : 0;
}

int fputc(int c, FILE *stream) { return putchar(c); }
int fflush(FILE *stream) { return 0; }
