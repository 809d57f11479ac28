/* The client's two ways in: abi/channel.h. */

#define GENERAL_BYTES 160
#define SVC_RESUME 2 /* abi/upcall.h */

    .text
    .global client_entry
client_entry:
    b       client_start

/* musl's `svc #0`. As Linux does, it keeps every register but x0. */
    stp     x0, x1, [sp, #-GENERAL_BYTES]!
    stp     x2, x3, [sp, #16]
    stp     x4, x5, [sp, #32]
    stp     x6, x7, [sp, #48]
    stp     x8, x9, [sp, #64]
    stp     x10, x11, [sp, #80]
    stp     x12, x13, [sp, #96]
    stp     x14, x15, [sp, #112]
    stp     x16, x17, [sp, #128]
    stp     x18, x30, [sp, #144]
    mov     x1, sp
    sub     sp, sp, #32 * 16 + 16
    mov     x2, sp
    st1     {v0.2d - v3.2d}, [x2], #64
    st1     {v4.2d - v7.2d}, [x2], #64
    st1     {v8.2d - v11.2d}, [x2], #64
    st1     {v12.2d - v15.2d}, [x2], #64
    st1     {v16.2d - v19.2d}, [x2], #64
    st1     {v20.2d - v23.2d}, [x2], #64
    st1     {v24.2d - v27.2d}, [x2], #64
    st1     {v28.2d - v31.2d}, [x2], #64
    mrs     x3, fpsr
    mrs     x4, fpcr
    stp     x3, x4, [x2]
    mov     x0, x8
    bl      client_system_call
    ld1     {v0.2d - v3.2d}, [sp], #64
    ld1     {v4.2d - v7.2d}, [sp], #64
    ld1     {v8.2d - v11.2d}, [sp], #64
    ld1     {v12.2d - v15.2d}, [sp], #64
    ld1     {v16.2d - v19.2d}, [sp], #64
    ld1     {v20.2d - v23.2d}, [sp], #64
    ld1     {v24.2d - v27.2d}, [sp], #64
    ld1     {v28.2d - v31.2d}, [sp], #64
    ldp     x3, x4, [sp], #16
    msr     fpsr, x3
    msr     fpcr, x4
    ldr     x1, [sp, #8]
    ldp     x2, x3, [sp, #16]
    ldp     x4, x5, [sp, #32]
    ldp     x6, x7, [sp, #48]
    ldp     x8, x9, [sp, #64]
    ldp     x10, x11, [sp, #80]
    ldp     x12, x13, [sp, #96]
    ldp     x14, x15, [sp, #112]
    ldp     x16, x17, [sp, #128]
    ldp     x18, x30, [sp, #144]
    add     sp, sp, #GENERAL_BYTES
    svc     #SVC_RESUME

    .global run_main
run_main:
    mov     x2, x1
    mov     w1, w0
    adrp    x0, main
    add     x0, x0, :lo12:main
    b       __libc_start_main
