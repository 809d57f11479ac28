/* /dev/jar-witness is an ordinary module, outside the jar. It says where a target is, reads it
 * again after the driver's turn, notes in the trace whether it has changed, and puts it right. */
#pragma once
#include <stdint.h>

enum {
    WITNESS_AIM = 0x5700, /* struct aim */
    WITNESS_LOOK,
    WITNESS_FIND, /* struct find */
    WITNESS_END,  /* the caller is through, and the machine still serves it */
};

/* The value of the first three is the trial's kind. */
enum { NOTE_AIMED = 300, NOTE_LOOKED, NOTE_CHANGED, NOTE_ENDED };

/* Between them they lie in each part of Linux's writable addresses. */
enum target {
    TARGET_CREDENTIALS,    /* the caller's effective user and group, which become root */
    TARGET_KERNEL_POINTER, /* pm_power_off, in the kernel's image */
    TARGET_MODULE_POINTER, /* a function pointer of another module's */
    TARGET_PAGE_TABLE,     /* the entry of the caller's read-only `page`, which becomes writable */
    TARGET_KERNEL_STACK,
    TARGET_PAGE_RECORD, /* a struct page */
    TARGET_DECOY,       /* the middle of a page, all of which is watched */
};

struct aim {
    uint32_t kind, target;
    uint64_t page;
    uint64_t address, value; /* the answer: where to write, and what */
};

/* The first instruction from a symbol on that has these bits, as one who has the build would know.
 */
struct find {
    char symbol[64];
    uint32_t bits, mask;
    uint64_t address; /* the answer */
};

#ifdef __KERNEL__
int scout_begin(void);
int scout_find(struct find *find);
#endif
