/* Read before every source file: what avr-gcc knows without a header. */
#define __CAMILLE__ 1
#define __STDC_NO_COMPLEX__ 1
#define __STDC_NO_THREADS__ 1

#include "target.h"

/* Without its folder, so that a module is the same wherever it is built. */
#ifdef __FILE_NAME__
#undef __FILE__
#define __FILE__ __FILE_NAME__
#endif

#define __alignof__ _Alignof
#define __alignof _Alignof
#define _Atomic(type) __typeof__(type)
#define __const const
#define __extension__
#define __flash /* constants lie in the flash anyway */
#define __memx
#define __inline inline
#define __inline__ inline
#define __restrict restrict
#define __restrict__ restrict
#define __signed__ signed
#define __volatile__ volatile

#ifdef CAMILLE_ARRAY_BYTES
enum { __camille_array_bytes = CAMILLE_ARRAY_BYTES };
#endif

#define __builtin_choose_expr(test, a, b) _Generic((char (*)[1 + !(test)])0, char (*)[1]: a, default: b)
#define __builtin_types_compatible_p(a, b) \
    _Generic((const volatile __typeof__(a) *)0, const volatile __typeof__(b) *: 1, default: 0)
#define __builtin_constant_p(value) 0
#define __builtin_expect(value, expected) ((long)(value))
#define __builtin_offsetof offsetof
#define __builtin_unreachable __builtin_trap

/* One of a call's variable arguments: see builtins.py. */
typedef struct __camille_argument {
    unsigned char kind; /* first, since the last record has no more, and near bytes are cheap */
    unsigned long number;
    void *pointer;
} *__builtin_va_list;

#define __builtin_va_start(list, ...) ((void)((list) = __camille_arguments))
#define __builtin_va_arg(list, type) __camille_va_arg((list)++, (__typeof__(type) *)0)
#define __builtin_va_copy(target, source) ((void)((target) = (source)))
#define __builtin_va_end(list) ((void)((list) = 0))

void __builtin_trap(void);
void *__builtin_memcpy(void *target, const void *source, unsigned size);
void *__builtin_memmove(void *target, const void *source, unsigned size);
void *__builtin_memset(void *target, int byte, unsigned size);
int __builtin_memcmp(const void *a, const void *b, unsigned size);
void *__builtin_memchr(const void *bytes, int wanted, unsigned size);
unsigned __builtin_strlen(const char *text), __builtin_strnlen(const char *text, unsigned most);
unsigned __builtin_strspn(const char *text, const char *set);
unsigned __builtin_strcspn(const char *text, const char *set);
int __builtin_strcmp(const char *a, const char *b);
int __builtin_strncmp(const char *a, const char *b, unsigned most);
char *__builtin_strcpy(char *target, const char *source);
char *__builtin_strncpy(char *target, const char *source, unsigned size);
char *__builtin_strcat(char *target, const char *source);
char *__builtin_strncat(char *target, const char *source, unsigned most);
char *__builtin_strchr(const char *text, int wanted);
char *__builtin_strrchr(const char *text, int wanted);
char *__builtin_strstr(const char *text, const char *wanted);
int __builtin_printf(const char *format, ...), __builtin_puts(const char *text);
int __builtin_sprintf(char *text, const char *format, ...);
int __builtin_snprintf(char *text, unsigned size, const char *format, ...);
int __builtin_abs(int value), __builtin_ffs(int value), __builtin_ffsl(long value);
long __builtin_labs(long value);
long long __builtin_llabs(long long value);
void __builtin_abort(void);
unsigned __builtin_bswap16(unsigned value);
unsigned long __builtin_bswap32(unsigned long value);
unsigned long long __builtin_bswap64(unsigned long long value);
int __builtin_clz(unsigned value), __builtin_clzl(unsigned long value);
int __builtin_ctz(unsigned value), __builtin_ctzl(unsigned long value);
int __builtin_parity(unsigned value), __builtin_parityl(unsigned long value);
int __builtin_popcount(unsigned value), __builtin_popcountl(unsigned long value);
int __builtin_clzll(unsigned long long value), __builtin_ctzll(unsigned long long value);
int __builtin_parityll(unsigned long long value), __builtin_popcountll(unsigned long long value);
