/* Small workloads of the kinds in UnixBench and MiBench. Their scores are not those suites'.
 *
 * A call makes its input from the seed, keeps no state, and returns a checksum of its results.
 * benchmarks/workloads.py works the same checksum out by other means. Only `allocate` calls the
 * system. */
#pragma once
#include "allocate.h"
#include "basicmath.h"
#include "bitcount.h"
#include "dhrystone.h"
#include "hanoi.h"
#include "qsort.h"
#include "susan.h"
#include "whetstone.h"

struct workload {
    const char *name;
    uint64_t (*run)(uint32_t seed);
};

static const struct workload workloads[] = {
    {"hanoi", hanoi},
    {"dhrystone", dhrystone},
    {"whetstone", whetstone},
    {"basicmath", basicmath},
    {"susan-corners", susan_corners},
    {"susan-edges", susan_edges},
    {"susan-smoothing", susan_smoothing},
    {"qsort", qsort_points},
    {"bitcount", bitcount},
    {"allocate", allocate},
};

/* NULL if there is none. */
static inline const struct workload *workload_named(const char *name)
{
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    return NULL;
}
