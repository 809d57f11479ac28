/* The kernel maps only the loader's first page. It maps the rest of itself, a page a call. */
#include <stddef.h>
#include <string.h>

#include "abi/rules.h"
#include "abi/status.h"
#include "lib/enclave/call.h"

extern char data_start[], data_end[], data_image[];

int load(uint64_t offered_bytes);

__attribute__((used)) _Noreturn static void run(uint64_t offered_bytes)
{
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    kernel_exit(load(offered_bytes));
}

/* There is no stack yet, so this is all assembly. x0 is the image's size. */
__attribute__((section(".text.start"))) void loader_start(void)
{
    __asm__ volatile("mov x19, x0\n"
                     "mov x20, %2\n"
                     "0: mov x0, x20\n"
                     "mov x8, %4\n"
                     "svc #1\n"
                     "add x20, x20, %2\n"
                     "cbz x0, 0b\n"
                     "cmn x0, %5\n" /* past the last page */
                     "b.ne 2f\n"
                     "adr x20, stack_start\n"
                     "adr x21, writable_end\n"
                     "1: mov x0, x20\n"
                     "mov x1, %0\n"
                     "mov x8, %1\n"
                     "svc #1\n"
                     "cbnz x0, 2f\n"
                     "add x20, x20, %2\n"
                     "cmp x20, x21\n"
                     "b.lo 1b\n"
                     "adr x0, data_start\n"
                     "mov sp, x0\n"
                     "mov x0, x19\n"
                     "b run\n"
                     "2: mov x8, %3\n"
                     "svc #1" ::"i"(BH_READ | BH_WRITE),
                     "i"(BH_CALL_MAP), "i"(BH_PAGE_BYTES), "i"(BH_CALL_EXIT),
                     "i"(BH_CALL_LOAD_MAP_CODE), "i"(-BH_E_SIZE));
}
