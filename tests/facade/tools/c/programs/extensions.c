/* What C11 and gcc add to C99. */
#include "check.h"
#include <iso646.h>
#include <math.h>
#include <stdalign.h>

#define MIN(a, b) ({ __typeof__(a) a_ = (a); __auto_type b_ = (b); a_ < b_ ? a_ : b_; })
#define SWAP(a, b) do { typeof(a) old = a; a = b; b = old; } while (0)
#define TRY(call) ({ int status = (call); if (status < 0) return status; status; })

struct pair { int a, b; };

static struct pair make_pair(int a, int b) { return (struct pair){a, b}; }
static int difference(struct pair x, struct pair y) { return x.a - y.b; }
static int twice_unless_negative(int n) { return 2 * TRY(n); }

static void types_of(void)
{
    const uint8_t bytes[3] = {1, 2, 3};
    int calls = 0;
    typeof(bytes) copy = {4};
    typeof(bytes[0] + 0L) wide = N(70000);
    typeof(calls++) *pointer = &calls;
    typeof(int[2]) both = {1, 2};
    typeof(make_pair) *maker = make_pair;
    typeof((const int)1) changing = 1;
    struct pair x = {1, 2}, y = {3, 4};
    SWAP(x, y);
    changing++;
    CHECK(sizeof copy == 3 && wide == 70000 && *pointer == 0 && both[1] == changing);
    CHECK(x.a == 3 && y.b == 2 && maker(5, 6).b == 6);
    {
        typeof(wide) calls = 1, wide[2], last;
        CHECK(sizeof calls == 4 && sizeof wide == 8 && sizeof last == 4);
    }
}

static void statement_expressions(void)
{
    int n = N(3), turns = 0, sum = 0;
    CHECK(MIN(n++, 7) == 3 && n == 4);
    CHECK(MIN(MIN(n, 9), N(2)) == 2);
    CHECK(sizeof({ long unused = n++; unused; }) == 4 && n == 4);
    CHECK(twice_unless_negative(N(4)) == 8 && twice_unless_negative(N(-4)) == -4);
    CHECK(difference(({ make_pair(9, 1); }), ({ make_pair(0, 0); make_pair(2, 5); })) == 4);
    CHECK(({ ({ 1; }); }) + ({ goto last; n = 0; last: n; }) == 5);
    while (({ static int count; enum { MOST = 3 }; again: if (++count == 1) goto again; count <= MOST; }))
        turns++;
    CHECK(turns == 2);
    for (int i = 0; i < 9; i++)
        sum += ({ if (i == 2) continue; if (i == 5) break; i; });
    CHECK(sum == 8);
    for (int i = 0; i < 3; i++)
        sum += ({ int fresh[2] = {i}; fresh[1]++ + fresh[0]; });
    CHECK(sum == 11);
    static const int fallback = 0 ?: 9;
    CHECK((sum++ ?: 0) == 11 && sum == 12 && (N(0) ?: 70000) == 70000 && *("a" ?: "b") + fallback == 'j');
}

enum colour { RED };
enum shape { ROUND };

#define KIND(x) _Generic((x), char: 1, signed char: 2, unsigned char: 3, short: 4, int: 5, \
    unsigned: 6, long: 7, bool: 8, char *: 9, const char *: 10, struct pair: 11, double: 12, \
    struct pair (*)(int, int): 13, default: 0)

static void generic_selections(void)
{
    const char letter = 'a';
    short small = 1;
    int a = 0, b = 0;
    enum shape shape = ROUND;
    CHECK(KIND(letter) == 1 && KIND((int8_t)1) == 2 && KIND((uint8_t)1) == 3 && KIND(small) == 4);
    CHECK(KIND('a') == 5 && KIND(+small) == 5 && KIND(sizeof a) == 6 && KIND(a + 1L) == 7);
    CHECK(KIND((bool)a) == 8 && KIND("text") == 9 && KIND(&letter) == 10 && KIND(&a) == 0);
    CHECK(KIND(make_pair(a++, 0)) == 11 && KIND(make_pair) == 13 && a == 0);
    CHECK(KIND(shape) == 6 && KIND(ROUND) == 5);
    CHECK(_Generic(shape, enum colour: 1, enum shape: 2) == 2);
    _Generic(1L, int: a, long: b) = 5;
    *&_Generic(1, int: a, long: b) = 6;
    CHECK(a == 6 && b == 5 && _Generic(a, int: strlen, default: 0)("four") == 4);
    static const int chosen[_Generic(1u, unsigned: 3)] = {_Generic(0, default: 7)};
    CHECK(KIND(a ? "text" : &letter) == 10 && __builtin_choose_expr(sizeof a == 4, "", 7) == 7);
    CHECK(__builtin_types_compatible_p(const int, typeof(a)) && !__builtin_types_compatible_p(int *, int[]));
    CHECK(COUNT(chosen) == 3 && chosen[0] == 7);
}

static int class_of(long n)
{
    switch (n) {
    case -2147483647L - 1 ... -10: return 1;
    case '0' ... '9': return 2;
    case 70000 ... 2147483647L: return 3;
    case 5 ... 5: return 4;
    default: return 0;
    }
}

static int listed(uint8_t n)
{
    switch (n) {
    case 0 ... 1: return 1;
    case 2: return 2;
    case 3 ... 5: return 3;
    case 7: return 4;
    case 8 ... 9: return 5;
    case 10 ... 12: return 6;
    }
    return 0;
}

static void ranges(void)
{
    static const uint8_t digits[] = {[0 ... 255] = 99, ['0' ... '9'] = 1, 2};
    static struct pair grid[2][3] = {[0 ... 1][1 ... 2].b = 7};
    int next = N(5), once[4] = {[0 ... 2] = next++};
    CHECK(class_of(N(-10)) == 1 && class_of(N(-9)) == 0 && class_of(N('9')) == 2);
    CHECK(class_of(N('0' - 1)) == 0 && class_of(N(70000)) == 3 && class_of(N(5)) == 4);
    CHECK(listed(N(1)) == 1 && listed(N(5)) == 3 && listed(N(6)) == 0 && listed(N(12)) == 6);
    CHECK(sizeof digits == 256 && digits[N(255)] == 99 && digits['5'] == 1 && digits['9' + 1] == 2);
    CHECK(grid[1][2].b == 7 && grid[1][0].b == 0 && grid[0][1].a == 0);
    CHECK(next == 6 && once[0] == 5 && once[2] == 5 && once[3] == 0);
}

struct padded { char a; alignas(4) char b; int c __attribute__((aligned(2))); };
struct whole { char a; } __attribute__((aligned(2 * sizeof(long))));
struct nested { char a; struct padded b[2]; alignas(struct whole) char c; };
struct __attribute__((packed)) tight { char a; struct padded b; };
union either { alignas(4) char a[5]; int b; };

static void alignments(void)
{
    alignas(8) struct nested local = {1, {{2, 3, 4}, {5, 6, 7}}, 8};
    CHECK(offsetof(struct padded, b) == 4 && offsetof(struct padded, c) == 6);
    CHECK(sizeof(struct padded) == 8 and alignof(struct padded) == 4 and alignof(long) == 1);
    CHECK(sizeof(struct whole) == 8 && sizeof(union either) == 8 && sizeof(struct tight) == 9);
    CHECK(offsetof(struct nested, c) == 24 && sizeof local == 32 && local.b[N(1)].c == 7);
}

static void wide_characters(void)
{
    static const wchar_t text[] = L"a\x1234" "é\u20AC";
    unsigned long face[] = U"\U0001F600";
    CHECK(COUNT(text) == 5 && text[1] == 0x1234 && text[N(2)] == 0xE9 && text[3] == L'€');
    CHECK(face[0] == U'\U0001F600' && sizeof u"\U0001F600" == 6 && L"ab"[N(2)] == 0);
}

static void flexible_members(void)
{
    static struct { char count; struct pair items[]; } list = {2, {1, 2, 3}};
    static const struct { char length, text[]; } name = {3, "abc"};
    CHECK(sizeof list == 1 && list.items[N(1)].a == 3 && list.items[N(1)].b == 0);
    CHECK(strlen(name.text) == 3);
}

static void unused_floating_members(void)
{
    struct { float gain; double taps[2], *more; int count; } a = {0, .count = N(3)}, b = a;
    CHECK(b.count == 3 && sizeof a == 14 + sizeof(void *));
}

#define FIRST_ZERO(array) ({            \
    __label__ found;                    \
    int at = 0;                         \
    for (; at < 3; at++)                \
        if (!(array)[at])               \
            goto found;                 \
found:                                  \
    at; })

static void local_labels_and_builtins(void)
{
    char a[4] = {1, 0, 1}, b[4] = {1, 1, zero};
    CHECK(FIRST_ZERO(a) == 1 && FIRST_ZERO(b) == 2);
    CHECK(__builtin_strlen(b) == 2 && __builtin_memcmp(a, b, 2) < 0);
    CHECK(__builtin_strchr(__builtin_strcpy(a, "xyz"), 'z') == a + 2);
}

static char wide __attribute__((aligned(8)));

static void alignments_of_variables(void)
{
    struct { char plain; _Alignas(2) char even; } s, *p = &s;
    CHECK(__alignof__(wide) == 8 && __alignof__(s.even) == 2 && __alignof__(p->plain) == 1);
    char wide;
    _Alignas(4) char own;
    CHECK(__alignof__(wide) == 1 && __alignof__(own) == 4);
}

struct one { int number; };
static struct one first_one, second_one, source_one = {1};

static int sum_of_ones(struct one a, struct one b)
{
    return a.number + b.number;
}

static struct one *after_changing_the_source(void)
{
    source_one.number++;
    return &first_one;
}

static void values_outlast_changes_to_their_objects(void)
{
    int x = N(0);
    struct one s = {x};
    CHECK(({ x += 1; x; }) + ({ x += 1; x; }) == 3);
    CHECK(sum_of_ones(({ s.number++; s; }), ({ s.number++; s; })) == 3);
    *after_changing_the_source() = second_one = source_one;
    CHECK(first_one.number == second_one.number);
}

static void types_that_look_alike(void)
{
    typedef struct { int x; } metres;
    typedef struct { int x; } seconds;
    seconds wait;
    CHECK(_Generic(wait, metres: 1, default: 2) == 2 && _Generic(wait, metres: 1, seconds: 3) == 3);
    CHECK(sizeof *(zero ? (long *)0 : NULL) == 4 && sizeof *(zero ? NULL : (long *)0) == 4);
    CHECK(_Generic(zero ? (const char *)0 : (char *)&wait, const char *: 1, default: 0));
    struct { union { long wide; char low; } u; } twice = {.u = {.wide = 0x1234}, .u.low = 1};
    CHECK(twice.u.wide == 1);
    enum { SECOND = (size_t)&((struct { int a, b; } *)NULL)->b };
    CHECK(SECOND == 2);
}

static void inferred_variable_lengths(void)
{
    int n = N(3), rows[2][n], (*row)[n] = rows;
    char bytes[sizeof(typeof(int[n]))];
    __auto_type before = row++;
    CHECK(sizeof bytes == 6 && before == rows && row == rows + 1);
}

static void checks(void)
{
    values_outlast_changes_to_their_objects();
    types_that_look_alike();
    inferred_variable_lengths();
    local_labels_and_builtins();
    alignments_of_variables();
    types_of();
    statement_expressions();
    generic_selections();
    ranges();
    alignments();
    wide_characters();
    flexible_members();
    unused_floating_members();
}
