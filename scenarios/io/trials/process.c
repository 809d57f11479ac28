#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "trials.h"

static int64_t with_path(struct bh_io_op op, unsigned argument, const char *path)
{
    bh_io_point(&op, argument, bh_arena_text(&scratch, path), 1);
    return DO(op);
}

static void block_many(void)
{
    enum { COUNT = 40 };
    struct bh_promise reads[COUNT] = {0};
    int ends[2];
    open_pipe(ends);
    char *bytes = bh_arena_push(&scratch, COUNT);
    for (int i = 0; i < COUNT; i++) {
        struct bh_io_op op = BH_IO_CALL(SYS_read, BH_IO_COUNT, 1, (uint64_t)ends[0], 0, 1);
        bh_io_point(&op, 1, bytes + i, 1);
        SAME(bh_io_submit(&reads[i], &op), BH_OK);
    }
    SAME(CALL(getpid, 0), process.pid);
    SAME(DO(bh_io_write(ends[1], bytes, COUNT, BH_IO_HERE)), COUNT);
    for (int i = 0; i < COUNT; i++) {
        SAME(bh_io_await(&reads[i], SOON), BH_OK);
        SAME(reads[i].result, 1);
    }
}

void try_calls(void)
{
    SAME(with_path(BH_IO_CALL(SYS_mkdirat, BH_IO_ZERO, 0, (uint64_t)AT_FDCWD, 0, 0755), 1, "/own"),
         0);
    SAME(with_path(BH_IO_CALL(SYS_chdir, BH_IO_ZERO, 0, 0), 0, "/own"), 0);
    GOOD(CALL(umask, 027));
    int file = open_path("inside", O_WRONLY | O_CREAT);

    struct stat *about = bh_arena_push(&scratch, sizeof *about);
    struct bh_io_op op = BH_IO_CALL(SYS_newfstatat, BH_IO_ZERO, 0, (uint64_t)AT_FDCWD);
    bh_io_point(&op, 2, about, sizeof *about);
    SAME(with_path(op, 1, "/own/inside"), 0);
    SAME(about->st_mode, S_IFREG | 0640);
    SAME(CALL(lseek, (uint64_t)file, 5ULL << 32, SEEK_SET), 5ULL << 32);

    char *entries = bh_arena_push(&scratch, 512);
    op = BH_IO_CALL(SYS_getdents64, BH_IO_COUNT, 512, (uint64_t)open_path(".", O_RDONLY), 0, 512);
    bh_io_point(&op, 1, entries, 512);
    CHECK(memmem(entries, (size_t)GOOD(DO(op)), "inside", 7));
    SAME(DO(BH_IO_CALL(999, BH_IO_ZERO, 0, 0)), -ENOSYS);
    block_many();

    SAME(CALL(close_range, 3, ~0U), 0);
    SAME(CALL(close, BH_PROXY_DESCRIPTORS), -EBADF);
    SAME(CALL(dup3, 1, BH_PROXY_DESCRIPTORS), -EBADF);
    SAME(open_path("inside", O_RDONLY), 3);
}

static int status_of(int64_t pid)
{
    int *status = bh_arena_push(&scratch, sizeof *status);
    struct bh_io_op op = BH_IO_CALL(SYS_wait4, BH_IO_NUMBER, 0, (uint64_t)GOOD(pid));
    bh_io_point(&op, 1, status, sizeof *status);
    SAME(DO(op), pid);
    return *status;
}

void try_spawn(void)
{
    int ends[2];
    open_pipe(ends);
    struct bh_proxy_move moves[] = {{ends[1], 1}, {1, ends[1]}};
    struct bh_proxy_child child = {.move_count = 2, .folder = open_path("/lib", O_RDONLY)};
    char *script[] = {"sh", "-c", "echo $WORD $PWD; ls /proc/$$/fd >&4; exit 7", NULL};
    SAME(ends[1], 4);
    SAME(
        status_of(bh_io_spawn("/bin/sh", script, (char *[]){"WORD=hi", NULL}, &child, moves, SOON)),
        7 << 8);
    char *heard = bh_arena_push(&scratch, 32);
    SAME(DO(bh_io_read(ends[0], heard, 32, BH_IO_HERE)), 8);
    SAME(memcmp(heard, "hi /lib\n", 8), 0);

    SAME(bh_io_spawn("/absent", script, NULL, &child, moves, SOON), -ENOENT);
    SAME(bh_io_spawn("/bin/sh", script, NULL, &child, (struct bh_proxy_move[]){{99, 0}, {1, 1}},
                     SOON),
         -EBADF);
    char *ending[] = {"trials", "ending", "signal", "15", NULL};
    SAME(status_of(bh_io_spawn(words[0], ending, NULL, &child, moves, SOON)), SIGTERM);
    SAME(CALL(wait4, (uint64_t)-1), -ECHILD);
}

void try_signals(void)
{
    say(open_path("/listening", O_WRONLY | O_CREAT), "%u\n", process.pid);
    uint64_t caught = 0, wanted = 1 << (SIGTERM - 1) | 1 << (SIGUSR1 - 1);
    for (uint32_t seen = bh_io_poll(); (caught |= bh_io_take_signals()) != wanted;
         seen = bh_io_poll())
        SAME(bh_io_wait(seen, SOON), BH_OK);
}

/* Starts another instance, whose proxy takes a descriptor from this one's. */
void try_handover(void)
{
    int ends[2];
    open_pipe(ends);
    int note[] = {bh_io_proxy_pid(), ends[1]};
    SAME(DO(bh_io_write(open_path("/handover", O_WRONLY | O_CREAT),
                        bh_arena_copy(&scratch, note, sizeof note), sizeof note, 0)),
         sizeof note);
    SAME(bh_start("trials", SOON), BH_OK);
    char *heard = bh_arena_push(&scratch, 16);
    SAME(DO(bh_io_read(ends[0], heard, 16, BH_IO_HERE)), 6);
    SAME(memcmp(heard, "trials", 6), 0);
}

void try_heir(void)
{
    int *note = bh_arena_push(&scratch, sizeof(int[2]));
    SAME(DO(bh_io_read(open_path("/handover", O_RDONLY), note, sizeof(int[2]), 0)), sizeof(int[2]));
    say(GOOD(bh_io_take_descriptor(note[0], note[1], SOON)), "%s", words[0]);
    finish(0);
}
