/* `calls-ring polled|liburing SAMPLE_MS ROW...`: the latency rows on a bare io_uring, one request
 * at a time. It shows what the ring alone costs, with no enclave. */
#include "latency.h"
#include "ring.h"

#include <linux/stat.h>

enum { LOOKS = 10000 };

/* Submits what was prepared. With a poll thread it spins, and makes no system call; but not for
 * long, as Linux's worker would find both cores taken. */
static int complete(void)
{
    struct io_uring_cqe *done = NULL;
    if (io_uring_submit_and_wait(&ring, ring.flags & IORING_SETUP_SQPOLL ? 0 : 1) < 0)
        return -1;
    for (unsigned look = 0; look < LOOKS && !io_uring_cq_ready(&ring); look++)
        ;
    if (io_uring_wait_cqe(&ring, &done) < 0)
        return -1;
    int result = done->res;
    io_uring_cqe_seen(&ring, done);
    return result;
}

static bool timed_null(void)
{
    io_uring_prep_nop(io_uring_get_sqe(&ring));
    return complete() == 0;
}

static int timed_open(const char *path, int flags)
{
    io_uring_prep_openat(io_uring_get_sqe(&ring), AT_FDCWD, path, flags, FILE_MODE);
    return complete();
}

static int timed_close(int file)
{
    io_uring_prep_close(io_uring_get_sqe(&ring), file);
    return complete();
}

static long timed_read(int file, void *data, size_t bytes)
{
    io_uring_prep_read(io_uring_get_sqe(&ring), file, data, (unsigned)bytes, 0);
    return complete();
}

static long timed_write(int file, const void *data, size_t bytes)
{
    io_uring_prep_write(io_uring_get_sqe(&ring), file, data, (unsigned)bytes, 0);
    return complete();
}

static long size_at(int from, const char *path, int flags)
{
    struct statx about = {0};
    io_uring_prep_statx(io_uring_get_sqe(&ring), from, path, flags, STATX_BASIC_STATS, &about);
    return complete() < 0 ? -1 : (long)about.stx_size;
}

static long timed_stat_size(const char *path)
{
    return size_at(AT_FDCWD, path, 0);
}

static long timed_fstat_size(int file)
{
    return size_at(file, "", AT_EMPTY_PATH);
}

static int timed_unlink(const char *path)
{
    io_uring_prep_unlinkat(io_uring_get_sqe(&ring), AT_FDCWD, path, 0);
    return complete();
}

int main(int count, char *words[])
{
    return count > 2 && ring_open(words[1])
               ? time_rows(sample_ms_from(words[2]), count - 3, words + 3)
               : EXIT_FAILURE;
}
