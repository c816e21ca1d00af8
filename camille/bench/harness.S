; The main program of a peer's build: one timed call of __harness_function, then the end of the run.
#include <avr/io.h>

        .text
        .global main, __harness_arguments, __harness_end, __harness_data, __harness_data_end
main:
        ; The emulator stops a stack that grows below this address.
        ldi r16, lo8(__heap_start)
        out _SFR_IO_ADDR(GPIOR1), r16
        ldi r16, hi8(__heap_start)
        out _SFR_IO_ADDR(GPIOR2), r16

        ; Arguments travel in r8 to r25, which are also the data addresses 8 to 25.
        ldi ZL, lo8(__harness_arguments)
        ldi ZH, hi8(__harness_arguments)
        ldi XL, 8
        ldi XH, 0
1:      lpm r0, Z+
        st X+, r0
        cpi XL, 26
        brne 1b

        ldi XL, 1
        out _SFR_IO_ADDR(GPIOR0), XL
        call __harness_function
        out _SFR_IO_ADDR(GPIOR0), r1
        break

__harness_arguments:
        .skip 18
        .balign 4 ; clang aligns its code so, and the padding is none of its bytes
__harness_end:

        .data
__harness_data:
#ifdef HARNESS_DATA
        .global __do_copy_data
        .byte HARNESS_DATA
        .balign 2
#endif
__harness_data_end:
