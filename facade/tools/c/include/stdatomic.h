/* A card runs one command at a time and interrupts none, so every access is atomic as it is. */
#ifndef CAMILLE_STDATOMIC_H
#define CAMILLE_STDATOMIC_H

typedef enum {
    memory_order_relaxed, memory_order_consume, memory_order_acquire,
    memory_order_release, memory_order_acq_rel, memory_order_seq_cst
} memory_order;

typedef _Bool atomic_bool;
typedef char atomic_char;
typedef signed char atomic_schar;
typedef unsigned char atomic_uchar;
typedef short atomic_short;
typedef unsigned short atomic_ushort;
typedef int atomic_int;
typedef unsigned atomic_uint;
typedef long atomic_long;
typedef unsigned long atomic_ulong;
typedef long long atomic_llong;
typedef unsigned long long atomic_ullong;
typedef __INT_LEAST8_TYPE__ atomic_int_least8_t;
typedef __UINT_LEAST8_TYPE__ atomic_uint_least8_t;
typedef __INT_LEAST16_TYPE__ atomic_int_least16_t;
typedef __UINT_LEAST16_TYPE__ atomic_uint_least16_t;
typedef __INT_LEAST32_TYPE__ atomic_int_least32_t;
typedef __UINT_LEAST32_TYPE__ atomic_uint_least32_t;
typedef __INT_LEAST64_TYPE__ atomic_int_least64_t;
typedef __UINT_LEAST64_TYPE__ atomic_uint_least64_t;
typedef __INT_FAST8_TYPE__ atomic_int_fast8_t;
typedef __UINT_FAST8_TYPE__ atomic_uint_fast8_t;
typedef __INT_FAST16_TYPE__ atomic_int_fast16_t;
typedef __UINT_FAST16_TYPE__ atomic_uint_fast16_t;
typedef __INT_FAST32_TYPE__ atomic_int_fast32_t;
typedef __UINT_FAST32_TYPE__ atomic_uint_fast32_t;
typedef __INT_FAST64_TYPE__ atomic_int_fast64_t;
typedef __UINT_FAST64_TYPE__ atomic_uint_fast64_t;
typedef __INTPTR_TYPE__ atomic_intptr_t;
typedef __UINTPTR_TYPE__ atomic_uintptr_t;
typedef __SIZE_TYPE__ atomic_size_t;
typedef __PTRDIFF_TYPE__ atomic_ptrdiff_t;
typedef __INTMAX_TYPE__ atomic_intmax_t;
typedef __UINTMAX_TYPE__ atomic_uintmax_t;
typedef struct { _Bool __is_set; } atomic_flag;

#define ATOMIC_BOOL_LOCK_FREE 2
#define ATOMIC_CHAR_LOCK_FREE 2
#define ATOMIC_SHORT_LOCK_FREE 2
#define ATOMIC_INT_LOCK_FREE 2
#define ATOMIC_LONG_LOCK_FREE 2
#define ATOMIC_LLONG_LOCK_FREE 2
#define ATOMIC_POINTER_LOCK_FREE 2
#define ATOMIC_FLAG_INIT {0}
#define ATOMIC_VAR_INIT(value) (value)

#define kill_dependency(value) (value)
#define atomic_is_lock_free(object) ((void)(object), (_Bool)1)
#define atomic_thread_fence(order) ((void)(order))
#define atomic_signal_fence(order) ((void)(order))

#define __camille_fetch(object, operator, operand) \
    ({                                             \
        __auto_type __object = (object);           \
        __auto_type __operand = (operand);         \
        __auto_type __old = *__object;             \
        *__object operator __operand;              \
        __old;                                     \
    })

#define atomic_init(object, value) ((void)(*(object) = (value)))
#define atomic_store(object, value) atomic_init(object, value)
#define atomic_load(object) ((void)0, *(object))
#define atomic_exchange(object, value) __camille_fetch(object, =, (__typeof__(*(object)))(value))
#define atomic_fetch_add(object, operand) __camille_fetch(object, +=, operand)
#define atomic_fetch_sub(object, operand) __camille_fetch(object, -=, operand)
#define atomic_fetch_or(object, operand) __camille_fetch(object, |=, operand)
#define atomic_fetch_xor(object, operand) __camille_fetch(object, ^=, operand)
#define atomic_fetch_and(object, operand) __camille_fetch(object, &=, operand)
#define atomic_flag_test_and_set(flag) atomic_exchange(&(flag)->__is_set, 1)
#define atomic_flag_clear(flag) atomic_store(&(flag)->__is_set, 0)
#define atomic_compare_exchange_weak atomic_compare_exchange_strong
#define atomic_compare_exchange_strong(object, expected, desired) \
    ({                                                            \
        __auto_type __object = (object);                          \
        __auto_type __expected = (expected);                      \
        __typeof__(*__object) __desired = (desired);              \
        _Bool __is_equal = *__object == *__expected;              \
        if (__is_equal)                                           \
            *__object = __desired;                                \
        else                                                      \
            *__expected = *__object;                              \
        __is_equal;                                               \
    })

#define atomic_store_explicit(object, value, order) atomic_store(object, value)
#define atomic_load_explicit(object, order) atomic_load(object)
#define atomic_exchange_explicit(object, value, order) atomic_exchange(object, value)
#define atomic_fetch_add_explicit(object, operand, order) atomic_fetch_add(object, operand)
#define atomic_fetch_sub_explicit(object, operand, order) atomic_fetch_sub(object, operand)
#define atomic_fetch_or_explicit(object, operand, order) atomic_fetch_or(object, operand)
#define atomic_fetch_xor_explicit(object, operand, order) atomic_fetch_xor(object, operand)
#define atomic_fetch_and_explicit(object, operand, order) atomic_fetch_and(object, operand)
#define atomic_flag_test_and_set_explicit(flag, order) atomic_flag_test_and_set(flag)
#define atomic_flag_clear_explicit(flag, order) atomic_flag_clear(flag)
#define atomic_compare_exchange_weak_explicit atomic_compare_exchange_strong_explicit
#define atomic_compare_exchange_strong_explicit(object, expected, desired, success, failure) \
    atomic_compare_exchange_strong(object, expected, desired)

#endif
