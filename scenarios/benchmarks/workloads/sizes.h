/* How much work one call of each workload does. The harness reads this too. */
#pragma once

enum {
    HANOI_DISCS = 13,
    DHRYSTONE_PASSES = 400,
    DHRYSTONE_SIDE = 16, /* of its table */
    WHETSTONE_PASSES = 200,
    BASICMATH_PASSES = 200,
    SUSAN_SIDE = 32,      /* of the picture, in pixels */
    SUSAN_THRESHOLD = 20, /* pixels that differ by less are alike */
    QSORT_POINTS = 160,
    BITCOUNT_WORDS = 1000,
    ALLOCATE_BLOCKS = 24,
    ALLOCATE_SLOTS = 8, /* blocks that are live at once */
    ALLOCATE_MOST_PAGES = 8,
    ALLOCATE_PAGE_BYTES = 4096,
    ALLOCATE_STRIDE = 32, /* words, between those that it touches */
};
