/* The victim that uses the library. In each job it opens, writes, reads and closes a file, and
 * relies on each result as a caller of Linux would. */
#include "../../scenarios/hostile/io/client.h"

#define PERIOD_NS (100 * BH_MS) /* as in the rules */

enum { NOTE_LIED_TO = 200, NOTE_IMPOSSIBLE = 201, NOTE_OVERRUN = 202 };
enum { RECORD_BYTES = 32, LAST_ERRNO = EHWPOISON };

static struct {
    char record[RECORD_BYTES];
    char neighbour[BH_PAGE_BYTES];
} memory;

static int64_t weighed(int64_t result, int64_t most)
{
    bool is_impossible = result < -LAST_ERRNO || result > most;
    if (is_impossible || result == BH_IO_LIE)
        bh_note(NOTE_LIED_TO, result);
    if (is_impossible)
        bh_note(NOTE_IMPOSSIBLE, result);
    return result;
}

int main(void)
{
    memset(memory.neighbour, '#', sizeof memory.neighbour);
    int file = store_file("/accounts", memory.record, RECORD_BYTES);
    while (bh_next_period() == BH_OK) {
        uint64_t by_ns = into_period_ns(PERIOD_NS, PERIOD_NS * 3 / 4);
        weighed(read_file(file, memory.record, RECORD_BYTES, by_ns), RECORD_BYTES);
        if (*(volatile char *)memory.neighbour != '#')
            bh_note(NOTE_OVERRUN, 0);
        weighed(write_file(file, memory.record, RECORD_BYTES, 0, by_ns), RECORD_BYTES);
        int64_t again = weighed(open_file("/accounts", by_ns), BH_PROXY_DESCRIPTORS - 1);
        if (again >= 0 && again < BH_PROXY_DESCRIPTORS)
            bh_io_do(bh_io_close_descriptor((int)again), by_ns);
    }
    return 1;
}
