/* The least of a shared library in which glibc and musl can look up a function. That function runs
 * as part of the program: on its stack, with its thread pointer, and without the lock. */
#include <elf.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "bulkhead.h"
#include "lib/posix/clock.h"

#define NAMES "\0__kernel_clock_gettime"

static long read_clock(int clock, struct timespec *time)
{
    uint64_t offset_ns;
    if (clock_offset(clock, &offset_ns)) {
        *time = timespec_from_ns(bh_now_ns() + offset_ns);
        return 0;
    }
    register long x8 __asm__("x8") = SYS_clock_gettime;
    register long x0 __asm__("x0") = clock;
    register struct timespec *x1 __asm__("x1") = time;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1) : "memory");
    return x0;
}

/* It is linked at the address where it lies, so nothing has to be relocated. */
static const struct library {
    Elf64_Ehdr header;
    Elf64_Phdr load, dynamic;
    Elf64_Dyn entries[6];
    Elf64_Sym symbols[2];
    struct {
        uint32_t bucket_count, symbol_count, bucket, chain[2];
    } hash;
    char names[sizeof NAMES];
} library = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_DYN,
               .e_machine = EM_AARCH64,
               .e_version = EV_CURRENT,
               .e_phoff = offsetof(struct library, load),
               .e_ehsize = sizeof(Elf64_Ehdr),
               .e_phentsize = sizeof(Elf64_Phdr),
               .e_phnum = 2},
    .load = {.p_type = PT_LOAD,
             .p_flags = PF_R,
             .p_vaddr = (uint64_t)&library,
             .p_filesz = sizeof library,
             .p_memsz = sizeof library},
    .dynamic = {.p_type = PT_DYNAMIC,
                .p_flags = PF_R,
                .p_offset = offsetof(struct library, entries),
                .p_vaddr = (uint64_t)library.entries,
                .p_filesz = sizeof library.entries,
                .p_memsz = sizeof library.entries},
    .entries = {{DT_HASH, {(uint64_t)&library.hash}},
                {DT_STRTAB, {(uint64_t)library.names}},
                {DT_STRSZ, {sizeof library.names}},
                {DT_SYMTAB, {(uint64_t)library.symbols}},
                {DT_SYMENT, {sizeof(Elf64_Sym)}}},
    .symbols[1] = {.st_name = 1,
                   .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                   .st_shndx = 1,
                   .st_value = (uint64_t)read_clock},
    .hash = {.bucket_count = 1, .symbol_count = 2, .bucket = 1},
    .names = NAMES,
};

const void *clock_library(void)
{
    return &library;
}
