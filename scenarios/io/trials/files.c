#include <poll.h>

#include "trials.h"

void try_files(void)
{
    SAME(DO(bh_io_nop()), 0);
    int file = open_path("/plain", O_RDWR | O_CREAT | O_TRUNC);
    SAME(DO(bh_io_write(file, bh_arena_text(&scratch, "hello, "), 7, BH_IO_HERE)), 7);
    SAME(DO(bh_io_write(file, bh_arena_text(&scratch, "Linux"), 5, BH_IO_HERE)), 5);
    SAME(DO(bh_io_fsync(file, false)), 0);
    char *back = bh_arena_push(&scratch, 64), private[8];
    SAME(DO(bh_io_read(file, back, 64, 5)), 7);
    SAME(memcmp(back, ", Linux", 7), 0);
    SAME(DO(bh_io_read(file, back, 64, BH_IO_HERE)), 0);
    SAME(DO(bh_io_read(file, private, sizeof private, 0)), -EFAULT);
    SAME(DO(bh_io_close_descriptor(file)), 0);
    SAME(DO(bh_io_read(file, back, 64, 0)), -EBADF);
    SAME(DO(bh_io_openat(AT_FDCWD, bh_arena_text(&scratch, "/absent"), O_RDONLY, 0)), -ENOENT);
    SAME(strcmp(strerror(ENOENT), "No such file or directory"), 0);

    int ends[2];
    open_pipe(ends);
    SAME(DO(bh_io_poll_descriptor(ends[1], POLLOUT)), POLLOUT);
    SAME(DO(bh_io_close_descriptor(ends[0])), 0);
    SAME(DO(bh_io_write(ends[1], back, 1, BH_IO_HERE)), -EPIPE);

    /* The poll thread has gone to sleep meanwhile. */
    bh_sleep_until(IN_MS(50));
    uint64_t bells = bh_io_counts().bells;
    SAME(DO(bh_io_nop()), 0);
    SAME(bh_io_counts().bells - bells, 1);
    SAME(bh_io_take_signals(), 0);
}

void try_vectors(void)
{
    struct bh_arena other;
    GOOD(bh_arena_open(&other, 64, SOON));
    void *table = bh_arena_push(&scratch, BH_IO_TABLE_BYTES(3));
    struct iovec out[] = {
        {bh_arena_text(&scratch, "abc"), 3}, {0}, {bh_arena_text(&other, "de"), 2}};
    struct iovec in[] = {{bh_arena_push(&other, 1), 1}, {bh_arena_push(&scratch, 9), 9}};
    int file = open_path("/scattered", O_RDWR | O_CREAT);
    SAME(DO(bh_io_writev(file, out, 3, table, 0)), 5);
    SAME(DO(bh_io_readv(file, in, 2, table, 0)), 5);
    SAME(*(char *)in[0].iov_base, 'a');
    SAME(memcmp(in[1].iov_base, "bcde", 4), 0);

    int *pair = bh_arena_push(&scratch, sizeof(int[2]));
    struct bh_io_op op = BH_IO_CALL(SYS_socketpair, BH_IO_ZERO, 0, AF_UNIX, SOCK_DGRAM);
    bh_io_point(&op, 3, pair, sizeof(int[2]));
    SAME(DO(op), 0);
    struct {
        struct cmsghdr header;
        int descriptor;
    } rights = {{.cmsg_len = CMSG_LEN(4), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}, file};
    struct msghdr sent = {.msg_iov = out,
                          .msg_iovlen = 3,
                          .msg_control = bh_arena_copy(&scratch, &rights, sizeof rights),
                          .msg_controllen = sizeof rights};
    struct msghdr got = {.msg_iov = in,
                         .msg_iovlen = 1,
                         .msg_control = bh_arena_push(&other, 64),
                         .msg_controllen = 64};
    SAME(DO(bh_io_sendmsg(pair[0], &sent, table, 0)), 5);
    SAME(DO(bh_io_recvmsg(pair[1], &got, table, 0)), 1);
    CHECK(bh_io_received(&got, table));
    SAME(got.msg_flags & MSG_TRUNC, MSG_TRUNC);
    SAME(got.msg_controllen, CMSG_SPACE(4));
    memcpy(&rights, got.msg_control, sizeof rights);
    CHECK(rights.descriptor != file);
    SAME(DO(bh_io_read(rights.descriptor, in[1].iov_base, 9, 0)), 5);
}

struct loading {
    int step, file;
    int64_t bytes;
    char *text;
};

static bool load(struct bh_promise *promise, struct bh_io_op *next)
{
    struct loading *loading = promise->context;
    if (promise->result < 0)
        return false;
    switch (loading->step++) {
    case 0:
        loading->file = (int)promise->result;
        *next = bh_io_read(loading->file, loading->text, 14, 0);
        return true;
    case 1:
        loading->bytes = promise->result;
        *next = bh_io_close_descriptor(loading->file);
        return true;
    default:
        promise->result = loading->bytes;
        return false;
    }
}

/* Polled, as a periodic enclave would, with no sleep on the portal. */
void try_chains(void)
{
    struct loading loading = {.text = bh_arena_push(&scratch, 14)};
    struct bh_promise promise = {.then = load, .context = &loading};
    struct bh_io_op op = bh_io_openat(AT_FDCWD, bh_arena_text(&scratch, "/init"), O_RDONLY, 0);
    SAME(bh_io_submit(&promise, &op), BH_OK);
    for (int period = 0; period < 500 && !bh_io_is_settled(&promise); period++) {
        bh_sleep_until(IN_MS(10));
        bh_io_poll();
    }
    SAME(promise.result, 14);
    SAME(memcmp(loading.text, "#!/bin/busybox", 14), 0);
    SAME(CALL(fcntl, (uint64_t)loading.file, F_GETFD), -EBADF);
}

void try_streams(void)
{
    struct bh_stream stream;
    SAME(bh_stream_open_writer(&stream, open_path("/dev/full", O_WRONLY), BH_IO_HERE, 4096, SOON),
         BH_OK);
    SAME(bh_stream_write(&stream, "late", 4, SOON), 4);
    SAME(bh_stream_close(&stream, SOON), -ENOSPC);

    int ends[2];
    char back[8];
    open_pipe(ends);
    SAME(bh_stream_open_reader(&stream, ends[0], BH_IO_HERE, 4096, SOON), BH_OK);
    SAME(bh_stream_read(&stream, back, sizeof back, IN_MS(20)), -ETIMEDOUT);
    SAME(DO(bh_io_write(ends[1], bh_arena_text(&scratch, "kept"), 4, BH_IO_HERE)), 4);
    SAME(DO(bh_io_close_descriptor(ends[1])), 0);
    SAME(bh_stream_read(&stream, back, sizeof back, SOON), 4);
    SAME(memcmp(back, "kept", 4), 0);
    SAME(bh_stream_read(&stream, back, sizeof back, SOON), 0);
    SAME(bh_stream_close(&stream, SOON), 0);
}

void try_copy(void)
{
    static char piece[5000];
    struct bh_stream from, to;
    SAME(bh_stream_open_reader(&from, 0, BH_IO_HERE, 128 << 10, SOON), BH_OK);
    SAME(bh_stream_open_writer(&to, 1, BH_IO_HERE, 128 << 10, SOON), BH_OK);
    for (int bytes; (bytes = GOOD(bh_stream_read(&from, piece, sizeof piece, SOON)));)
        SAME(bh_stream_write(&to, piece, (size_t)bytes, SOON), bytes);
    SAME(bh_stream_close(&to, SOON), 0);
}
