/* The program's address space. A page that is present has its region's access, and lies at
 * HIDDEN_OFFSET above its address if that is none. Any other is made when it is first touched. */
#pragma once
#include <sys/mman.h>

#include "lib/posix/layout.h"
#include "lib/posix/regions.h"

/* Beside the PROT_ bits, of which writing and executing each come with reading. */
enum region_flag {
    REGION_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC,
    REGION_MAPPED = 1 << 3,
    REGION_STACK = 1 << 4,
    REGION_KEPT = 1 << 5, /* zeros cannot stand in for its pages */
    REGION_NEVER_WRITTEN = 1 << 6,
    REGION_NEVER_EXECUTED = 1 << 7,
};

extern struct regions program_regions;

/* New mappings go below `mappings_end`. */
void memory_start(uint64_t break_start, uint64_t mappings_end);

/* What the program can still hope for. Its partition's other enclaves may take some. */
uint64_t memory_free_bytes(void);

/* After a fault by that one kind of access: 0 to try again, -EFAULT, -EACCES or -ENOMEM. */
int memory_mend(uint64_t address, unsigned protection);
