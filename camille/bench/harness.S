; The main program of a peer's build: one timed call of BENCH_FUNCTION, then the end of the run.
#include <avr/io.h>

        .text
        .global main, bench_arguments, bench_end, bench_data, bench_data_end
main:
        ; The emulator stops a stack that grows below this address.
        ldi r16, lo8(__heap_start)
        out _SFR_IO_ADDR(GPIOR1), r16
        ldi r16, hi8(__heap_start)
        out _SFR_IO_ADDR(GPIOR2), r16

        ; Arguments travel in r8 to r25, which are also the data addresses 8 to 25.
        ldi ZL, lo8(bench_arguments)
        ldi ZH, hi8(bench_arguments)
        ldi XL, 8
        ldi XH, 0
1:      lpm r0, Z+
        st X+, r0
        cpi XL, 26
        brne 1b

        ldi XL, 1
        out _SFR_IO_ADDR(GPIOR0), XL
        call BENCH_FUNCTION
        out _SFR_IO_ADDR(GPIOR0), r1
        break

bench_arguments:
        .skip 18
        .balign 4 ; clang aligns its code so, and the padding is none of its bytes
bench_end:

        .data
bench_data:
#ifdef BENCH_DATA
        .global __do_copy_data
        .byte BENCH_DATA
        .balign 2
#endif
bench_data_end:
