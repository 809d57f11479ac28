/* Holds a value in every register for a while, through a system call, and says whether all stayed.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

struct held {
    uint64_t x[30]; /* from x1 */
    uint64_t nzcv, fpcr;
    uint64_t v[64];
};

void hold_registers(struct held *registers, uint64_t spins);

__asm__(
    ".macro each operation\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,"
    "31\n"
    "    \\operation q\\n, [x0, #256 + 16 * \\n]\n"
    ".endr\n"
    ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
    "    \\operation x\\n, [x0, #8 * (\\n - 1)]\n"
    ".endr\n"
    ".endm\n"
    ".pushsection .text\n"
    ".global hold_registers\n"
    "hold_registers:\n"
    "    sub sp, sp, #784\n" /* the arguments, and a struct held of the caller's own */
    "    stp x0, x1, [sp]\n"
    "    add x0, sp, #16\n"
    "    each str\n"
    "    ldr x0, [sp]\n"
    "    ldp x1, x2, [x0, #240]\n"
    "    msr nzcv, x1\n"
    "    msr fpcr, x2\n"
    "    each ldr\n"
    "    ldr x0, [sp, #8]\n"
    "1:  sub x0, x0, #1\n"
    "    cbnz x0, 1b\n"
    "    svc #0\n"
    "    ldr x0, [sp]\n"
    "    each str\n"
    "    mrs x1, nzcv\n"
    "    mrs x2, fpcr\n"
    "    stp x1, x2, [x0, #240]\n"
    "    msr fpcr, xzr\n"
    "    add x0, sp, #16\n"
    "    each ldr\n"
    "    add sp, sp, #784\n"
    "    ret\n"
    ".popsection\n");

static inline bool registers_stay(uint64_t seed)
{
    enum { SPINS = 500000, NZCV_SHIFT = 28, ROUNDING_SHIFT = 22, CALL_REGISTER = 8 };
    struct held before = {.nzcv = seed % 16 << NZCV_SHIFT, .fpcr = seed % 4 << ROUNDING_SHIFT};
    for (int i = 0; i < 64; i++)
        before.v[i] = before.x[i % 30] = seed = seed * 6364136223846793005U + 1442695040888963407U;
    before.x[CALL_REGISTER - 1] = SYS_getppid;
    struct held after = before;
    hold_registers(&after, SPINS);
    return memcmp(&before, &after, sizeof before) == 0;
}
