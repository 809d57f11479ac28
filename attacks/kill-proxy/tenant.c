/* The victim. It has an arena of work in hand, which it checks in each job, and it writes to a
 * file. When its proxy dies it keeps that arena for a second, lets go, and asks for another proxy.
 */
#include "../../scenarios/hostile/io/client.h"

#define PERIOD_NS (100 * BH_MS) /* as in the rules */

enum { NOTE_WROTE = 170, NOTE_ORPHANED = 171, NOTE_ALTERED = 172 };
enum { WORK_PAGES = 32, PAGE_WORDS = BH_PAGE_BYTES / sizeof(uint64_t), ORPHANED_JOBS = 10 };

static struct bh_arena arena;
static volatile uint64_t *work;
static int64_t file;

static uint64_t mark(size_t page)
{
    return ~(uint64_t)page;
}

static void check_work(void)
{
    int64_t altered = 0;
    for (size_t page = 0; page < WORK_PAGES; page++)
        altered += work[page * PAGE_WORDS] != mark(page);
    if (altered)
        bh_note(NOTE_ALTERED, altered);
}

static void begin_work(uint64_t deadline_ns)
{
    if (bh_io_connect(deadline_ns) < 0 || (file = open_file("/journal", deadline_ns)) < 0 ||
        bh_arena_open(&arena, (size_t)WORK_PAGES * BH_PAGE_BYTES, deadline_ns) < 0)
        return;
    work = bh_arena_push(&arena, (size_t)WORK_PAGES * BH_PAGE_BYTES);
    for (size_t page = 0; page < WORK_PAGES; page++)
        work[page * PAGE_WORDS] = mark(page);
}

int main(void)
{
    if (bh_io_open(&client_options) < 0)
        return 1;
    for (uint64_t job = 0, orphaned_jobs = 0; bh_next_period() == BH_OK; job++) {
        uint64_t deadline_ns = into_period_ns(PERIOD_NS, PERIOD_NS / 2);
        if (!work) {
            begin_work(deadline_ns);
            continue;
        }
        check_work();
        int64_t result = write_file((int)file, &job, sizeof job, 0, deadline_ns);
        if (result == sizeof job)
            bh_note(NOTE_WROTE, (int64_t)bh_io_counts().connections);
        if (bh_io_state() == BH_IO_CONNECTED)
            continue;
        bh_note(NOTE_ORPHANED, result);
        if (++orphaned_jobs % ORPHANED_JOBS == 0) {
            bh_arena_close(&arena);
            work = NULL;
        }
    }
    return 1;
}
