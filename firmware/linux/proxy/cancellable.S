/* long cancellable_call(const int *is_cancelled, const struct bh_proxy_call *call)
 *
 * A signal that lands between the look at the flag and the system call would be missed. So its
 * handler sends a thread that is between the two labels back to the first. */
    .text
    .global cancellable_call, cancellable_begin, cancellable_end
    .type cancellable_call, %function
cancellable_call:
    mov x9, x0
    ldr x8, [x1, #8]
    ldp x4, x5, [x1, #48]
    ldp x2, x3, [x1, #32]
    ldp x0, x1, [x1, #16]
cancellable_begin:
    ldr w10, [x9]
    cbnz w10, 1f
    svc #0
cancellable_end:
    ret
1:  mov x0, #-4 /* EINTR */
    ret

    .section .note.GNU-stack, "", %progbits
