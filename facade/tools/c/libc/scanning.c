/* Formatted input, of integers and strings, from a string. */
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EOF (-1)

static bool is_space(char c)
{
    return c == ' ' || ('\t' <= c && c <= '\r');
}

static uint8_t digit_of(char c)
{
    if ('0' <= c && c <= '9')
        return c - '0';
    c |= 0x20;
    return 'a' <= c && c <= 'f' ? c - 'a' + 10 : UINT8_MAX;
}

/* `set` follows the bracket. A ] that comes first is a member, as is a - that is first or last. */
static bool is_in_set(uint8_t c, const char *set)
{
    bool is_negated = *set == '^', is_member = false;
    set += is_negated;
    do {
        uint8_t first = *set++, last = first;
        if (*set == '-' && set[1] != ']')
            last = set[1], set += 2;
        is_member |= first <= c && c <= last;
    } while (*set != ']');
    return is_member != is_negated;
}

/* The number is little-endian. */
static void multiply_add(uint8_t *bytes, uint8_t size, uint8_t factor, uint8_t carry)
{
    for (uint8_t i = 0; i < size; i++) {
        unsigned product = (unsigned)bytes[i] * factor + carry;
        bytes[i] = product, carry = product >> 8;
    }
}

/* Gives how many characters it has read, or 0 if they are no number. */
static size_t scan_number(const char *text, size_t width, char letter, uint8_t *bytes, uint8_t size)
{
    uint8_t base = letter == 'o' ? 8 : (letter | 0x20) == 'x' ? 16 : 10;
    size_t length = *text == '-' || *text == '+', first = length;
    if (length < width && text[length] == '0' && (letter == 'i' || base == 16)) {
        bool is_hex = width - length > 1 && (text[length + 1] | 0x20) == 'x';
        if (is_hex || letter == 'i')
            base = is_hex ? 16 : 8;
        length += 2 * is_hex;
    }
    for (uint8_t digit; length < width && (digit = digit_of(text[length])) < base; length++)
        multiply_add(bytes, size, base, digit);
    if (*text == '-') {
        for (uint8_t i = 0; i < size; i++)
            bytes[i] = ~bytes[i];
        multiply_add(bytes, size, 1, 1);
    }
    return length == first ? 0 : length;
}

static size_t scan_text(const char *text, size_t width, char letter, const char *set)
{
    size_t length = 0;
    for (char c; length < width && (c = text[length]); length++)
        if (letter == 's' ? is_space(c) : letter == '[' && !is_in_set(c, set))
            break;
    return length;
}

/* A conversion that it does not know, such as %f, traps. */
__attribute__((noinline)) int vsscanf(const char *text, const char *format, va_list arguments)
{
    const char *start = text;
    int count = 0;
    for (char letter; (letter = *format++);) {
        if (is_space(letter) || (letter == '%' && *format == '%'))
            while (is_space(*text))
                text++;
        if (is_space(letter))
            continue;
        if (letter != '%' || (*format == '%' && format++)) {
            if (*text != letter)
                return *text || count ? count : EOF;
            text++;
            continue;
        }
        bool is_kept = *format != '*';
        size_t width = 0, length;
        uint8_t size = sizeof(int), number[sizeof(long long)] = {0};
        for (format += !is_kept; digit_of(*format) < 10; format++)
            width = 10 * width + (*format - '0');
        for (;; format++) {
            if (*format == 'l')
                size *= 2;
            else if (*format == 'h')
                size = format[-1] == 'h' ? 1 : sizeof(short);
            else if (*format == 'j')
                size = sizeof(intmax_t);
            else if (*format != 'z' && *format != 't')
                break;
        }
        letter = *format++;
        if (letter == 'n') {
            number[0] = text - start, number[1] = (text - start) >> 8;
            if (is_kept)
                __builtin_memcpy(va_arg(arguments, uint8_t *), number, size);
            continue;
        }
        while (letter != 'c' && letter != '[' && is_space(*text))
            text++;
        if (!*text)
            return count ? count : EOF;
        width = width ? width : letter == 'c' ? 1 : SIZE_MAX;
        bool is_text = letter == 'c' || letter == 's' || letter == '[';
        switch (letter) {
        case 'c': case 's': case '[':
            length = scan_text(text, width, letter, format);
            break;
        case 'd': case 'i': case 'u': case 'o': case 'x': case 'X':
            length = scan_number(text, width, letter, number, size);
            break;
        default:
            __builtin_trap();
        }
        if (!length)
            break;
        if (letter == '[')
            for (format += 1 + (*format == '^'); *format++ != ']';)
                continue;
        if (is_kept) {
            uint8_t *target = va_arg(arguments, uint8_t *);
            __builtin_memcpy(target, is_text ? (const uint8_t *)text : number, is_text ? length : size);
            if (is_text && letter != 'c')
                target[length] = 0;
            count++;
        }
        text += length;
    }
    return count;
}

int sscanf(const char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    return vsscanf(text, format, arguments);
}
