/* The files that the plugin leaves for the profiler. Python reads this header too, so it holds only
 * enums and structs. The empty file `finished` comes last. */
#pragma once
#include <stdint.h>

enum { PAGE_BYTES = 4096 }; /* `pages` has each page of code that ran, as it was at that time */

/* `stretches` numbers each row of instructions that ran from end to end. */
struct stretch {
    uint64_t address;
    uint32_t instructions;
    uint32_t page; /* its place in `pages` */
    uint64_t turn; /* in which it first ran */
};

/* `counts` has how often each stretch ran between one cut and the next. */
struct count {
    uint64_t times;
    uint64_t stretch;
};

/* `cuts` has one at the end, and if asked one just after each reading of the virtual counter. */
struct cut {
    uint64_t instructions; /* so far */
    uint64_t counts;       /* so far */
    uint64_t stretch;      /* the last to run */
    uint64_t turn;
};
