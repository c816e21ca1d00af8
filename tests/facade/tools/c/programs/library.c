#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

static const char constant[] = "abcdef";
static CAMILLE_PERSISTENT char lasting[8] = "abcdef";
static CAMILLE_STICKY uint16_t tries[2][2] = {{1, 2}, {3, 4}};
static char variable[8] = "abcdef";

static void reading(const char *text)
{
    char copy[8] = "";
    CHECK(strlen(text) == 6 && strlen(text + 6) == 0 && strnlen(text, 4) == 4);
    CHECK(memcpy(copy, text, N(5)) == copy && copy[4] == 'e' && copy[5] == 0);
    CHECK(!memcmp(text, copy, 5) && memcmp(text, copy, 6) > 0 && memcmp(text, "a\xFF", 2) < 0);
    CHECK(memchr(text, 'c', 6) == text + 2 && !memchr(text, 'c', 2));
}

static void writing(char *text)
{
    CHECK(memmove(text + 1, text, N(4)) == text + 1 && !strcmp(text, "aabcdf"));
    memmove(text, text + 2, N(4));
    CHECK(!strcmp(text, "bcdfdf"));
    CHECK(memset(text + 1, N(0x100 + 'x'), 2) == text + 1 && !strcmp(text, "bxxfdf"));
    memcpy(text, constant + 3, 2);
    memcpy(text + 8, constant, N(0));
    memset(text + 8, 0, N(0));
    CHECK(!strcmp(text, "dexfdf"));
}

static void strings(void)
{
    char line[8];
    CHECK(strcmp(strcat(strcpy(line, "ab"), "cab"), "abcab") == 0 && strcmp(line, "ab\xE9") < 0);
    CHECK(strncmp(line, "abd", 2) == 0 && strncmp(line, "abd", 9) < 0);
    CHECK(strchr(line, 'b') == line + 1 && strrchr(line, 'b') == line + 4 && !strchr(line, 'z'));
    CHECK(strchr(line, 0) == line + 5 && strstr(line, "ca") == line + 2 && !strstr(line, "abd"));
    CHECK(!memcmp(strncpy(line, "x", 3), "x\0\0ab", 6) && !strcmp(strncat(line, "yzw", 2), "xyz"));
}

static void characters(void)
{
    uint8_t counts[8] = {0};
    for (int c = N(-1); c <= 128; c++) {
        counts[0] += isalnum(c) && isalpha(c);
        counts[1] += isdigit(c) && isxdigit(c);
        counts[2] += isxdigit(c) && isupper(c);
        counts[3] += islower(c) && toupper(c) == c - 32 && tolower(c - 32) == c;
        counts[4] += ispunct(c) && isgraph(c);
        counts[5] += isspace(c) && !isblank(c);
        counts[6] += !!isprint(c);
        counts[7] += !!iscntrl(c);
    }
    CHECK(!memcmp(counts, (uint8_t[]){52, 10, 6, 26, 32, 4, 95, 33}, 8));
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void sorting(void)
{
    int items[] = {5, atoi(" -12x"), 9, 0, atoi("+7"), 5, 3};
    qsort(items, COUNT(items), sizeof *items, ascending);
    CHECK(!memcmp(items, (int[]){-12, 0, 3, 5, 5, 7, 9}, sizeof items));
    CHECK(bsearch(&(int){7}, items, COUNT(items), sizeof *items, ascending) == &items[5]);
    CHECK(bsearch(&(int){4}, items, COUNT(items), sizeof *items, ascending) == NULL);
}

static void checks(void)
{
    char local[8] = "abcdef";
    reading(constant);
    reading(lasting);
    reading(variable);
    writing(lasting);
    writing(variable);
    writing(local);
    strings();
    characters();
    sorting();
    CHECK(abs(N(-5)) == 5 && labs(N(-100000)) == 100000);
    CHECK(tries[N(1)][0]-- == 3 && (tries[0][N(1)] += tries[1][0]) == 4 && sizeof tries == 8);
}
