/* Numbers to decimal text and back, with the Luhn check digit of each. */
#include <stdint.h>
#include <string.h>

static void reverse(char *s, int length)
{
    for (int i = 0, j = length - 1; i < j; i++, j--) {
        char c = s[i];
        s[i] = s[j];
        s[j] = c;
    }
}

static int format_long(char *s, int32_t value)
{
    uint32_t magnitude = value < 0 ? -(uint32_t)value : (uint32_t)value;
    int length = 0;

    do {
        s[length++] = '0' + magnitude % 10;
        magnitude /= 10;
    } while (magnitude);
    if (value < 0)
        s[length++] = '-';
    s[length] = 0;
    reverse(s, length);
    return length;
}

/* Five digits, with leading zeros. */
static void format_padded(char *s, uint16_t value)
{
    s[5] = 0;
    for (int i = 4; i >= 0; i--) {
        s[i] = '0' + value % 10;
        value /= 10;
    }
}

static int32_t parse_long(const char *s)
{
    int negative = *s == '-';
    uint32_t value = 0;

    if (negative)
        s++;
    while (*s >= '0' && *s <= '9')
        value = value * 10 + (*s++ - '0');
    return (int32_t)(negative ? -value : value);
}

static int luhn_digit(const char *digits)
{
    int sum = 0, doubled = 1;

    for (int i = (int)strlen(digits) - 1; i >= 0 && digits[i] != '-'; i--) {
        int d = digits[i] - '0';

        if (doubled && (d *= 2) > 9)
            d -= 9;
        sum += d;
        doubled = !doubled;
    }
    return (10 - sum % 10) % 10;
}

uint32_t bench(uint16_t seed)
{
    char text[12];
    uint32_t state = seed, sum = 0;

    for (int n = 0; n < 16; n++) {
        state = state * 1664525UL + 1013904223UL;
        sum += format_long(text, (int32_t)state >> n);
        sum += (uint32_t)parse_long(text) + luhn_digit(text);
        format_padded(text, state >> 16);
        sum ^= (uint32_t)parse_long(text) << 4 | luhn_digit(text);
    }
    return sum;
}
