/* A Linux process whose samples each take page faults, in the middle of a row of instructions. */
#include <bulkhead.h>
#include <sys/mman.h>

#include "../benchmarks/monitor-calls/stamp.h"

enum { SAMPLES = 20, PAGES = 8, BYTES = PAGES * BH_PAGE_BYTES };

int main(void)
{
    for (unsigned sample = 0; sample < SAMPLES; sample++) {
        volatile char *fresh =
            mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (fresh == MAP_FAILED)
            return 1;
        uint64_t began = stamp();
        for (size_t at = 0; at < BYTES; at += BH_PAGE_BYTES)
            fresh[at] += 1;
        bh_note(1, (int64_t)(stamp() - began));
    }
    return 0;
}
