/* Where run.S keeps what a trap frame lacks, counted from that frame. All lies in one page. */
#pragma once

#define MACHINE_VECTORS 288 /* then FPSR and FPCR, and the thread pointer */
#define MACHINE_HOST 816    /* the OS's thread pointer and stack pointer */
#define MACHINE_BYTES 832
#define MACHINE_ALIGN 2048

#ifndef __ASSEMBLER__
/* Returns at the guest's next call, fault or interruption. */
void guest_run(struct bh_trap_frame *frame);

/* The handler that makes it return. */
extern const char guest_stopped[];
#endif
