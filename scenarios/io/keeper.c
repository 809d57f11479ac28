/* Started by boot. With each proxy that it gets, it writes the connection's number to /kept. */
#include <bulkhead_io.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static int64_t sign_in(struct bh_arena *arena)
{
    uint64_t deadline_ns = bh_now_ns() + BH_SECOND;
    char line[32];
    size_t bytes = (size_t)snprintf(line, sizeof line, "%d %d\n", (int)bh_io_counts().connections,
                                    bh_io_proxy_pid());
    int64_t file = bh_io_do(
        bh_io_openat(AT_FDCWD, bh_arena_text(arena, "/kept"), O_WRONLY | O_CREAT | O_TRUNC, 0644),
        deadline_ns);
    if (file < 0)
        return file;
    return bh_io_do(bh_io_write((int)file, bh_arena_copy(arena, line, bytes), bytes, 0),
                    deadline_ns);
}

int main(void)
{
    if (bh_io_open(NULL) < 0)
        return 1;
    for (;;) {
        struct bh_arena arena;
        if (bh_io_connect(BH_NEVER) < 0 || bh_arena_open(&arena, BH_PAGE_BYTES, BH_NEVER) < 0)
            return 2;
        bh_log("signed in: %d", sign_in(&arena) > 0);
        while (bh_io_state() == BH_IO_CONNECTED)
            bh_wait((struct bh_source *[]){bh_io_source()}, 1, BH_NEVER);
        bh_arena_pop(&arena, NULL);
        memset(bh_arena_push(&arena, BH_PAGE_BYTES), 0x5a, BH_PAGE_BYTES);
        bh_log("lost, and its memory is still there");
        bh_arena_close(&arena);
    }
}
