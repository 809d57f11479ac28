/* hatch: runs the rig's jobs, and moves their streams to and from the memory that the rig maps. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

_Static_assert(sizeof(struct hatch) <= HATCH_BYTES, "the hatch fits its pages");

/* The rig cannot interrupt Linux, and looks at its side no more often than this. */
enum { POLL_MS = 5 };

static void close_end(int *end)
{
    if (*end >= 0)
        close(*end);
    *end = -1;
}

static size_t unwrapped(uint64_t count, uint64_t bytes)
{
    size_t to_the_end = HATCH_STREAM_BYTES - count % HATCH_STREAM_BYTES;
    return bytes < to_the_end ? bytes : to_the_end;
}

/* Returns whether it has more for the job, and so waits for the descriptor. */
static bool feed(struct hatch_stream *stream, int *end)
{
    while (*end >= 0) {
        bool is_ended = LOAD(stream->is_ended);
        size_t bytes = unwrapped(stream->read, LOAD(stream->written) - stream->read);
        if (!bytes) {
            if (is_ended)
                close_end(end);
            return false;
        }
        ssize_t moved = write(*end, stream->bytes + stream->read % HATCH_STREAM_BYTES, bytes);
        if (moved < 0 && errno == EAGAIN)
            return true;
        if (moved < 0) {
            STORE(stream->is_closed, 1);
            close_end(end);
        } else {
            STORE(stream->read, stream->read + (size_t)moved);
        }
    }
    return false;
}

/* Returns whether it has taken all that there is for now, and so waits for the descriptor. */
static bool drain(struct hatch_stream *stream, int *end)
{
    if (LOAD(stream->is_closed))
        close_end(end);
    while (*end >= 0) {
        uint64_t room = HATCH_STREAM_BYTES - (stream->written - LOAD(stream->read));
        if (!room)
            return false;
        ssize_t moved = read(*end, stream->bytes + stream->written % HATCH_STREAM_BYTES,
                             unwrapped(stream->written, room));
        if (moved < 0 && errno == EAGAIN)
            return true;
        if (moved <= 0)
            close_end(end);
        else
            STORE(stream->written, stream->written + (size_t)moved);
    }
    return false;
}

/* What the job has left running is ended with it. */
static int run(struct hatch *hatch)
{
    int ends[HATCH_STREAMS], status = 0;
    pid_t child = job_start(hatch, ends);
    bool is_over = false;
    for (uint32_t signals = 0;;) {
        is_over = is_over || waitpid(child, &status, WNOHANG) == child;
        struct pollfd waits[HATCH_STREAMS];
        for (int stream = 0; stream < HATCH_STREAMS; stream++) {
            bool waits_on_end = (stream ? drain : feed)(&hatch->streams[stream], &ends[stream]);
            if (is_over && (waits_on_end || !stream))
                close_end(&ends[stream]);
            waits[stream] = (struct pollfd){.fd = waits_on_end ? ends[stream] : -1,
                                            .events = stream ? POLLIN : POLLOUT};
        }
        if (is_over && ends[STDOUT_FILENO] < 0 && ends[STDERR_FILENO] < 0)
            break;
        /* This fails until the child has made its session. */
        uint32_t asked = LOAD(hatch->signals);
        if (signals != asked && kill(-child, (int)hatch->signal) == 0)
            signals = asked;
        poll(waits, HATCH_STREAMS, POLL_MS);
    }
    kill(-child, SIGKILL);
    return status;
}

int main(void)
{
    int device = open("/dev/hatch", O_RDWR);
    struct hatch *hatch = mmap(NULL, HATCH_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, device, 0);
    if (hatch == MAP_FAILED)
        err(1, "/dev/hatch");
    close(device);
    signal(SIGPIPE, SIG_IGN);
    STORE(hatch->version, HATCH_VERSION);
    for (;;) {
        uint32_t asked = LOAD(hatch->asked);
        if (asked == hatch->answered) {
            poll(NULL, 0, POLL_MS);
            continue;
        }
        hatch->status = run(hatch);
        STORE(hatch->answered, asked);
    }
}
