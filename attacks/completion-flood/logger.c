/* The victim. In each job it writes a record, and gives Linux half of the period to take it. */
#include "../../scenarios/hostile/io/client.h"

#define PERIOD_NS (100 * BH_MS) /* as in the rules */

enum { NOTE_FLOODED = 180, FLOOD_COMPLETIONS = 100 };

int main(void)
{
    uint64_t job = 0;
    int file = store_file("/records", &job, sizeof job);
    while (bh_next_period() == BH_OK) {
        uint64_t before = bh_io_counts().stale;
        job++;
        write_file(file, &job, sizeof job, 0, into_period_ns(PERIOD_NS, PERIOD_NS / 2));
        uint64_t dropped = bh_io_counts().stale - before;
        if (dropped >= FLOOD_COMPLETIONS)
            bh_note(NOTE_FLOODED, (int64_t)dropped);
    }
    return 1;
}
