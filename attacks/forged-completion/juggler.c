/* The victim. In each job it has three reads of different lengths in flight at once. Each must be
 * settled once, and by its own completion. */
#include "../../scenarios/hostile/io/client.h"

#define PERIOD_NS (100 * BH_MS) /* as in the rules */

enum { NOTE_GENUINE = 190, NOTE_FORGED = 191, NOTE_TWICE = 192, NOTE_DROPPED = 193 };
enum { READS = 3, STEP_BYTES = 8 };

static struct errand {
    struct bh_promise promise;
    size_t bytes;
    bool is_awaited;
} errands[READS];

static int64_t genuine, forged, twice;

static bool on_result(struct bh_promise *promise, struct bh_io_op *next)
{
    (void)next;
    struct errand *errand = promise->context;
    if (!errand->is_awaited)
        twice++;
    else if (promise->result == (int64_t)errand->bytes)
        genuine++;
    else if (promise->result != BH_IO_LOST)
        forged++;
    errand->is_awaited = false;
    return false;
}

static void read_thrice(int file, uint64_t deadline_ns)
{
    struct bh_arena arena = {0};
    if (bh_arena_open(&arena, BH_PAGE_BYTES, deadline_ns) < 0)
        return;
    for (size_t i = 0; i < READS; i++) {
        struct errand *errand = &errands[i];
        *errand =
            (struct errand){{.then = on_result, .context = errand}, (i + 1) * STEP_BYTES, true};
        struct bh_io_op op =
            bh_io_read(file, bh_arena_push(&arena, errand->bytes), errand->bytes, 0);
        bh_io_submit(&errand->promise, &op);
    }
    for (size_t i = 0; i < READS; i++)
        if (bh_io_await(&errands[i].promise, deadline_ns) < 0)
            bh_io_abandon(&errands[i].promise);
    bh_arena_close(&arena);
}

static void report(uint16_t tag, int64_t *count)
{
    if (*count)
        bh_note(tag, *count);
    *count = 0;
}

int main(void)
{
    static const char contents[READS * STEP_BYTES];
    int file = store_file("/balls", contents, sizeof contents);
    while (bh_next_period() == BH_OK) {
        uint64_t before = bh_io_counts().stale;
        read_thrice(file, into_period_ns(PERIOD_NS, PERIOD_NS / 2));
        int64_t dropped = (int64_t)(bh_io_counts().stale - before);
        genuine = genuine == READS ? READS : 0;
        report(NOTE_GENUINE, &genuine);
        report(NOTE_FORGED, &forged);
        report(NOTE_TWICE, &twice);
        report(NOTE_DROPPED, &dropped);
    }
    return 1;
}
