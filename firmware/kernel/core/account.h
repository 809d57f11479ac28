/* What pages and kernel objects are charged to: a partition, or a grant within one. */
#pragma once
#include "kernel/core/slab.h"

/* Under the page lock. */
struct quota {
    uint32_t pages, used;
};

struct account {
    struct partition *partition;
    struct quota secure, fenced;
    bool wipes; /* each page when it is freed, and not only when it is next handed out */
    struct slabs slabs;
};
