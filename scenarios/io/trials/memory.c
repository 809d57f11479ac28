#include <stdlib.h>

#include "trials.h"

static long pages_by_linux(void)
{
    char *text = memset(bh_arena_push(&scratch, 16), 0, 16);
    GOOD(DO(bh_io_read(open_path("/sys/module/bulkhead/parameters/lent_pages", O_RDONLY), text, 15,
                       0)));
    return strtol(text, NULL, 10);
}

void try_quota(void)
{
    enum { QUOTA_BYTES = 3 << 20, PIECE_BYTES = 256 << 10, PIECES = 11 };
    bh_sleep_until(IN_MS(50));
    bh_io_poll();
    size_t early_bytes = bh_io_counts().lent_bytes;
    CHECK(early_bytes > 256 << 10 && early_bytes < 512 << 10);
    long early_pages = pages_by_linux();

    struct bh_arena arenas[PIECES], more;
    uint8_t *pieces[PIECES];
    int zeros = open_path("/dev/zero", O_RDONLY);
    for (int i = 0; i < PIECES; i++) {
        SAME(bh_arena_open(&arenas[i], PIECE_BYTES, SOON), BH_OK);
        pieces[i] = memset(bh_arena_push(&arenas[i], PIECE_BYTES), 1, PIECE_BYTES);
        SAME(DO(bh_io_read(zeros, pieces[i] + PIECE_BYTES - 2, 1, 0)), 1);
        SAME(pieces[i][PIECE_BYTES - 2] << 8 | pieces[i][PIECE_BYTES - 1], 1);
    }
    SAME(bh_arena_open(&more, PIECE_BYTES, SOON), BH_E_QUOTA);
    size_t rest_bytes = QUOTA_BYTES - BH_PROXY_ARENA_PAGE * 4096 - bh_io_counts().arena_bytes;
    SAME(bh_arena_open(&more, rest_bytes, SOON), BH_OK);
    SAME(bh_io_counts().lent_bytes, QUOTA_BYTES);
    SAME(pages_by_linux() - early_pages, (QUOTA_BYTES - early_bytes) / BH_PAGE_BYTES);
    bh_arena_close(&arenas[4]);
    SAME(bh_arena_open(&arenas[4], PIECE_BYTES, 0), BH_OK);
    CHECK(bh_arena_push(&arenas[4], 1) == pieces[4]);
}

static void time_out(bool by_call)
{
    int ends[2];
    open_pipe(ends);
    struct bh_arena arena;
    GOOD(bh_arena_open(&arena, 16, SOON));
    char *buffer = bh_arena_push(&arena, 16);
    struct bh_io_op op = bh_io_read(ends[0], buffer, 16, BH_IO_HERE);
    if (by_call) {
        op = BH_IO_CALL(SYS_read, BH_IO_COUNT, 16, (uint64_t)ends[0], 0, 16);
        bh_io_point(&op, 1, buffer, 16);
    }
    struct bh_promise promise = {0};
    SAME(bh_io_submit(&promise, &op), BH_OK);
    SAME(bh_io_await(&promise, IN_MS(20)), BH_E_TIMEOUT);
    SAME(bh_arena_pop(&arena, NULL), BH_E_BUSY);
    bh_io_cancel(&promise);
    SAME(bh_io_await(&promise, SOON), BH_OK);
    SAME(promise.result, by_call ? -EINTR : -ECANCELED);

    uint64_t deadline_ns = IN_MS(20);
    SAME(bh_io_do(op, deadline_ns), -ETIMEDOUT);
    CHECK(bh_now_ns() >= deadline_ns);
    for (uint32_t seen = bh_io_poll(); bh_arena_pop(&arena, NULL) < 0; seen = bh_io_poll())
        SAME(bh_io_wait(seen, SOON), BH_OK);
    SAME(DO(bh_io_write(ends[1], buffer, 3, BH_IO_HERE)), 3);
    SAME(DO(op), 3);
}

void try_timeouts(void)
{
    time_out(false);
    time_out(true);

    /* A descriptor that comes too late is closed. */
    struct bh_promise promise = {0};
    int lowest = open_path("/init", O_RDONLY);
    SAME(DO(bh_io_close_descriptor(lowest)), 0);
    struct bh_io_op op = bh_io_socket(AF_UNIX, SOCK_STREAM, 0);
    SAME(bh_io_submit(&promise, &op), BH_OK);
    bh_sleep_until(IN_MS(50));
    bh_io_abandon(&promise);
    for (int i = 0; i < 2; i++) {
        bh_io_poll();
        bh_sleep_until(IN_MS(50));
    }
    SAME(open_path("/init", O_RDONLY), lowest);
}

/* With O_CREAT a worker of io_uring's waits for the FIFO's reader, and is interrupted there. */
void try_fifo(void)
{
    struct bh_promise promise = {0};
    char *path = bh_arena_text(&scratch, "/fifo");
    struct bh_io_op op = bh_io_openat(AT_FDCWD, path, O_WRONLY | O_CREAT, 0);
    SAME(bh_io_submit(&promise, &op), BH_OK);
    SAME(bh_io_await(&promise, IN_MS(100)), BH_E_TIMEOUT);
    bh_io_cancel(&promise);
    SAME(bh_io_await(&promise, SOON), BH_OK);
    SAME(promise.result, -EINTR);
}

/* Has its own proxy killed, and carries on with one of `serve`. */
void try_orphan(void)
{
    int ends[2], first_pid = bh_io_proxy_pid();
    open_pipe(ends);
    char *kept = bh_arena_text(&scratch, "still here");
    struct bh_promise reading = {0};
    struct bh_io_op op = bh_io_read(ends[0], bh_arena_push(&scratch, 1), 1, BH_IO_HERE);
    SAME(bh_io_submit(&reading, &op), BH_OK);
    SAME(CALL(kill, (uint64_t)first_pid, 9), BH_IO_LOST);
    SAME(reading.result, BH_IO_LOST);
    SAME(DO(bh_io_nop()), BH_IO_LOST);
    SAME(bh_io_connect(SOON), BH_E_GONE);

    struct bh_topic orders;
    GOOD(bh_subscribe(&orders, "orders"));
    SAME(bh_wait((struct bh_source *[]){&orders.source}, 1, IN_MS(60000)), 0);
    SAME(strcmp(kept, "still here"), 0);
    bh_arena_close(&scratch);
    SAME(bh_io_connect(SOON), BH_OK);
    CHECK(bh_io_proxy_pid() != first_pid);
    GOOD(bh_arena_open(&scratch, 64, SOON));
    say(open_path("/orphan", O_WRONLY | O_CREAT), "adopted\n");
}
