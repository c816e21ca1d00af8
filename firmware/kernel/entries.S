/* Where the entry table leads. Each service notes its caller, for the report of a trap, and
 * checks that the stack has room for it. A test derives those depths from the built kernel. */
#include "kernel.h"

        .section .bss
        .global caller
caller: .skip   2                       ; who called the service that is running, or 0

        .macro  note_caller             ; the time limit must not find half of an address
        cli
        pop     r1
        pop     r0
        push    r0
        push    r1
        sts     caller, r0
        sts     caller + 1, r1
        sei
        .endm

        .macro  forget_caller
        cli
        sts     caller, r2
        sts     caller + 1, r2
        sei
        .endm

        .macro  service name, function, depth
        .global depth_of_\function
        .set    depth_of_\function, \depth
\name:  ldi     r30, pm_lo8(\function)
        ldi     r31, pm_hi8(\function)
        ldi     r26, \depth + INTERRUPT_STACK
        .endm

        .macro  entry name, function, depth
        .global \name
        service \name, \function, \depth
        rjmp    enter
        .endm

        .text
        entry   enter_move, service_move, 61
        entry   enter_fill, service_fill, 60
        entry   enter_random, service_random, 64
        entry   enter_debug, service_debug, 27
        entry   enter_sticky_get, sticky_get, 18
        entry   enter_sticky_set, sticky_set, 21

enter:  note_caller
        rcall   run_service
        forget_caller
        ret

/* Jumps to the C function at Z if r26 bytes of stack are left. */
run_service:
        in      r0, IO(SPL)
        in      r1, IO(SPH)
        sub     r0, r26
        sbc     r1, r2
        in      r26, FENCE_LOW
        in      r27, FENCE_HIGH
        cp      r0, r26
        cpc     r1, r27
        brlo    1f
        clr     r1
        ijmp
1:      ldi     r24, TRAP_STACK
        jmp     trap

        .global load_any
load_any:
        cpi     r25, TAG_PERSISTENT
        brlo    1f
        breq    2f
        ld      r24, Z+
        ret
1:      lpm     r24, Z+
        ret
2:      lds     r0, has_written
        sbrc    r0, 0
        rjmp    3f
        movw    r0, r30                 ; through the root's map, which starts its page
        mov     r30, r31
        lds     r31, root_page
        lpm     r31, Z
        mov     r30, r0
        lpm     r24, Z
        movw    r30, r0
        adiw    r30, 1
        ret
3:      note_caller
        clt
        rjmp    through_c

        .global store_any
store_any:
        cpi     r25, TAG_STATIC
        brlo    1f
        st      Z+, r24
        ret
1:      note_caller
        set

/* Calls load_byte, or store_byte if T is set, keeping the registers that C would not. */
through_c:
        .irp    n, 18, 19, 20, 21, 22, 23, 25, 26, 27, 30, 31
        push    r\n
        .endr
        mov     r20, r24
        mov     r22, r25
        movw    r24, r30
        service .Lload, load_byte, 7
        brtc    1f
        service .Lstore, store_byte, 35
1:      rcall   run_service
        .irp    n, 31, 30, 27, 26, 25, 23, 22, 21, 20, 19, 18
        pop     r\n
        .endr
        adiw    r30, 1
        forget_caller
        ret
