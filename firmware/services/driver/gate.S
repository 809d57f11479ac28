#include "services/driver/gate.h"
#include "services/driver/module/zones.h"

#define TEXT_WORDS ((STUBS_START - TEXT_START) / 4)

/* Goes to `otherwise` unless x16 is a word of the text that has that mark. It uses x17. */
.macro require bit, otherwise
    sub     x17, x16, #TEXT_START
    ror     x17, x17, #2
    cmp     x17, #TEXT_WORDS
    b.hs    \otherwise
    add     x17, x17, #MARKS_START
    ldrb    w17, [x17]
    tbz     w17, #(\bit - 1), \otherwise
.endm

/* x9 is the gate, and x11 the record of the entry at the depth in x10. */
.macro find_record
    mov     x11, #GATE_SAVED_BYTES
    madd    x11, x10, x11, x9
    add     x11, x11, #32
.endm

.macro registers operation
    \operation x19, x20, [x11]
    \operation x21, x22, [x11, #16]
    \operation x23, x24, [x11, #32]
    \operation x25, x26, [x11, #48]
    \operation x27, x28, [x11, #64]
    \operation x29, x30, [x11, #80]
.endm

    .text
    .global gate_on_return, gate_on_call, gate_on_tail_call, gate_on_jump, gate_exit

gate_enter:
    adrp    x9, gate
    add     x9, x9, :lo12:gate
    ldp     x16, x10, [x9]
    cmp     x10, #GATE_DEPTH
    b.lo    1f
    b       gate_too_deep
1:  find_record
    registers stp
    mov     x12, sp
    str     x12, [x11, #96]
    ldr     x12, [x9, #16]
    cmp     x10, #0
    cinc    x12, x12, eq
    add     x13, x10, #1
    stp     x13, x12, [x9, #8]
    mov     x12, #GATE_STACKS
    add     x12, x12, x10, lsl #GATE_STRIDE_BITS
    add     sp, x12, #GATE_STACK_BYTES
    mov     x29, #0
    adr     x30, gate_exit
    b       gate_on_call

gate_on_return:
    mov     x16, x30
    require MARK_RETURN, 1f
    ret
1:  adr     x17, gate_exit
    cmp     x16, x17
    b.eq    gate_exit
    b       stop

/* x16 is the pointer, and x30 is set. */
gate_on_call:
    require MARK_ENTRY, stop
    br      x16

/* x16 is a function of the runtime's, which will return to x30 unchecked. */
gate_on_tail_call:
    mov     x9, x16
    mov     x16, x30
    require MARK_RETURN, 1f
    br      x9
1:  adr     x17, gate_exit
    cmp     x16, x17
    b.ne    stop
    br      x9

/* Returns, with all but x16 kept, if x16 is in the text. */
gate_on_jump:
    str     x16, [sp, #-16]!
    sub     x16, x16, #TEXT_START
    and     x16, x16, #~(4 * TEXT_WORDS - 4)
    cbnz    x16, 1f
    add     sp, sp, #16
    ret
1:  ldr     x16, [sp]

/* On the first stack afresh, as the driver may have moved its own anywhere. */
stop:
    mov     x0, x16
    mov     x17, #GATE_STACKS
    add     sp, x17, #GATE_STACK_BYTES
    b       gate_stop

gate_exit:
    adrp    x9, gate
    add     x9, x9, :lo12:gate
    ldr     x10, [x9, #8]
    sub     x10, x10, #1
    str     x10, [x9, #8]
    find_record
    registers ldp
    ldr     x12, [x11, #96]
    mov     sp, x12
    ret

    .section .rodata
    .balign 8
    .global gate_door
gate_door:
    .quad   gate_enter

    .section .note.GNU-stack, "", %progbits
