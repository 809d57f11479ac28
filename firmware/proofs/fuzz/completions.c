/* The I/O library against a hostile ring. An input chooses what one thread of an enclave asks for,
 * and what hostile_linux.c does meanwhile. */
#include <string.h>

#include "fuzz.h"
#include "hostile_linux.h"

#define PATIENCE_NS BH_MS

enum {
    ARENAS = 4,
    JOBS = 8,
    LAST_ERRNO = 133,
    MOST_STEPS = 400,     /* of one call of the library */
    STEPS_WHEN_LATE = 8,  /* looks at the clock after a deadline */
    PRIVATE_BYTES = 3000, /* of a buffer that ASan guards */
};

static struct bh_arena arenas[ARENAS];
static struct bh_stream streams[2];
static struct bh_io_listener listener;
static bool is_listening;

static struct job {
    struct bh_promise promise;
    int64_t most;
    uint32_t awaited; /* results yet to come, of a chain */
    struct bh_io_op op;
} jobs[JOBS];

static struct {
    unsigned long settled, streamed, accepted, described;
} seen;

static uint64_t soon_ns(void)
{
    return hostile.now_ns + PATIENCE_NS;
}

static void check_result(int64_t result, int64_t most)
{
    REQUIRE(result >= -LAST_ERRNO && result <= most, "a result is one that can be");
    REQUIRE(result != HOSTILE_STALE_RESULT || hostile.has_scribbled,
            "a stale or forged completion is dropped");
}

static bool on_result(struct bh_promise *promise, struct bh_io_op *next)
{
    struct job *job = promise->context;
    REQUIRE(job->awaited--, "an operation settles once");
    check_result(promise->result, job->most);
    seen.settled += promise->result >= 0;
    *next = job->op;
    return job->awaited;
}

static bool overlap(const struct bh_arena *a, const struct bh_arena *b)
{
    return a->memory && b->memory && a->memory < b->memory + b->bytes &&
           b->memory < a->memory + a->bytes;
}

static void reopen(struct bh_arena *arena)
{
    bh_arena_close(arena);
    if (bh_arena_open(arena, (size_t)hostile_draw() * 200, soon_ns()) < 0)
        return;
    for (const struct bh_arena *other = arenas; other < arenas + ARENAS; other++)
        REQUIRE(other == arena || !overlap(arena, other), "arenas are apart");
    REQUIRE(!overlap(arena, &streams[0].arena) && !overlap(arena, &streams[1].arena),
            "arenas are apart");
    REQUIRE(hostile.has_scribbled || !hostile_is_using(arena->memory, arena->bytes),
            "pages in flight are not given out again");
    arena->memory[0] = arena->memory[arena->bytes - 1] = 1;
}

static void submit(struct job *job, struct bh_arena *arena)
{
    if (!bh_io_is_settled(&job->promise))
        return;
    uint8_t kind = hostile_draw();
    size_t bytes = hostile_draw() + 1U;
    bh_arena_pop(arena, NULL);
    void *data = bh_arena_push(arena, bytes);
    *job = (struct job){{.then = on_result, .context = job},
                        (int64_t)bytes,
                        kind / 64 % 2 + 1U,
                        bh_io_read(3, data, bytes, 0)};
    if (kind % 4 == 1) {
        job->op = BH_IO_CALL(61, BH_IO_COUNT, bytes, 3, 0, bytes);
        bh_io_point(&job->op, 1, data, bytes);
    } else if (kind % 4 == 2) {
        job->op = bh_io_openat(3, data, 0, 0);
        job->most = BH_PROXY_DESCRIPTORS - 1;
    } else if (kind % 8 == 3) {
        job->op = bh_io_nop();
        job->most = 0;
    }
    if (bh_io_submit(&job->promise, &job->op) < 0)
        job->awaited = 0;
}

static void abandon(struct job *job)
{
    bh_io_abandon(&job->promise);
    job->awaited = 0;
}

static void receive(struct bh_arena *arena)
{
    enum { NAME_BYTES = 16, CONTROL_BYTES = 32, PIECE_BYTES = 40 };
    bh_arena_pop(arena, NULL);
    void *table = bh_arena_push(arena, BH_IO_TABLE_BYTES(2));
    struct iovec pieces[] = {{bh_arena_push(arena, PIECE_BYTES), PIECE_BYTES},
                             {bh_arena_push(arena, PIECE_BYTES), PIECE_BYTES}};
    struct msghdr message = {.msg_name = bh_arena_push(arena, NAME_BYTES),
                             .msg_namelen = NAME_BYTES,
                             .msg_iov = pieces,
                             .msg_iovlen = 2,
                             .msg_control = bh_arena_push(arena, CONTROL_BYTES),
                             .msg_controllen = CONTROL_BYTES};
    int64_t result = bh_io_do(bh_io_recvmsg(3, &message, table, 0), soon_ns());
    check_result(result, PIECE_BYTES + PIECE_BYTES);
    if (result >= 0 && bh_io_received(&message, table))
        REQUIRE(message.msg_namelen <= NAME_BYTES && message.msg_controllen <= CONTROL_BYTES,
                "a message's lengths fit its buffers");
}

static void use_stream(bool writes, uint8_t choice)
{
    static uint8_t data[PRIVATE_BYTES];
    struct bh_stream *stream = &streams[writes];
    size_t bytes = hostile_draw() * sizeof data / UINT8_MAX;
    uint8_t *last = data + sizeof data - bytes;
    if (!stream->arena.memory) {
        (writes ? bh_stream_open_writer : bh_stream_open_reader)(stream, 3, 0, 1, soon_ns());
    } else if (choice % 8 == 0) {
        check_result(bh_stream_close(stream, soon_ns()), 0);
    } else {
        int64_t result = writes ? bh_stream_write(stream, last, bytes, soon_ns())
                                : bh_stream_read(stream, last, bytes, soon_ns());
        check_result(result, (int64_t)bytes);
        seen.streamed += result > 0;
    }
    REQUIRE(stream->tail - stream->head <= BH_PAGE_BYTES, "a stream's data fits its buffer");
}

static void use_listener(uint8_t choice)
{
    if (!is_listening) {
        bh_io_listener_open(&listener, 3, 0);
        is_listening = true;
    } else if (choice % 8 == 0) {
        bh_io_listener_close(&listener);
        is_listening = false;
    } else {
        int64_t result = bh_io_listener_next(&listener, soon_ns());
        check_result(result, BH_PROXY_DESCRIPTORS - 1);
        seen.accepted += result >= 0;
    }
}

static void describe(void)
{
    struct bh_proxy_process process;
    char text[100];
    int64_t bytes = bh_io_describe(&process, text, sizeof text, soon_ns());
    check_result(bytes, sizeof text);
    REQUIRE(bytes < 0 || (bytes && !text[bytes - 1]), "the proxy's last string has an end");
    seen.described += bytes == BH_IO_LIE;
}

static void close_everything(uint64_t deadline_ns)
{
    for (struct bh_arena *arena = arenas; arena < arenas + ARENAS; arena++)
        bh_arena_close(arena);
    bh_stream_close(&streams[0], deadline_ns);
    bh_stream_close(&streams[1], deadline_ns);
}

static void overflow(void)
{
    if (bh_io_state() != BH_IO_CONNECTED)
        return;
    struct bh_io_counts before = bh_io_counts();
    hostile_set_overflow(true);
    bh_io_poll_eagerly();
    if (bh_io_state() != BH_IO_CONNECTED || hostile.has_scribbled)
        return;
    REQUIRE(bh_io_counts().bells > before.bells, "an overflow is seen though the ring is empty");
    hostile_set_overflow(false);
}

static void make_request(void)
{
    uint8_t kind = hostile_draw(), which = hostile_draw();
    struct job *job = &jobs[which % JOBS];
    struct bh_arena *arena = &arenas[which / JOBS % ARENAS];
    if (bh_io_state() != BH_IO_CONNECTED && kind < 128) {
        close_everything(0);
        bh_io_connect(soon_ns());
    } else if (kind % 16 < 2) {
        reopen(arena);
    } else if (kind % 16 < 5) {
        submit(job, arena);
    } else if (kind % 16 < 7) {
        REQUIRE((bh_io_await(&job->promise, soon_ns()) == BH_OK) == bh_io_is_settled(&job->promise),
                "a wait says whether its promise is settled");
    } else if (kind % 16 == 7) {
        kind & 16 ? bh_io_cancel(&job->promise) : abandon(job);
    } else if (kind % 16 < 11) {
        use_stream(kind & 16, which);
    } else if (kind % 16 == 11) {
        use_listener(which);
    } else if (kind % 16 == 12) {
        kind & 16 ? receive(arena) : describe();
    } else if (kind % 16 == 13) {
        bh_io_wait(bh_io_poll(), soon_ns());
    } else if (kind % 64 == 14) {
        overflow();
    } else {
        hostile_move();
        hostile_draw() & 1 ? bh_io_poll_eagerly() : bh_io_poll();
    }
}

static void report(void)
{
    struct bh_io_counts counts = bh_io_counts();
    printf("connections %lu\nstale %lu\nlies %lu\nnaps %lu\n", counts.connections, counts.stale,
           counts.lies, counts.naps);
    printf("settled %lu\nstreamed %lu\naccepted %lu\ndescribed %lu\n", seen.settled, seen.streamed,
           seen.accepted, seen.described);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    return atexit(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    hostile_begin(data, bytes);
    uint8_t options = hostile_draw();
    bh_io_open(&(struct bh_io_options){.early_bytes = (size_t)(options / 4) * 8192,
                                       .spin_ns = options & 1 ? PATIENCE_NS / 4 : 0,
                                       .takes_signals = options & 2});
    while (hostile_has_input()) {
        uint64_t steps = hostile.steps, deadline_ns = soon_ns();
        make_request();
        REQUIRE(hostile.steps - steps <= MOST_STEPS, "a call does a bounded amount of work");
        REQUIRE(hostile.now_ns <= deadline_ns + (uint64_t)STEPS_WHEN_LATE * HOSTILE_CLOCK_STEP_NS,
                "a call returns at its deadline");
    }
    for (struct job *job = jobs; job < jobs + JOBS && !hostile.has_scribbled; job++)
        REQUIRE(!hostile_can_see((uintptr_t)job), "Linux sees no private address");

    bh_io_close();
    for (struct job *job = jobs; job < jobs + JOBS; job++)
        REQUIRE(bh_io_is_settled(&job->promise), "closing settles every promise");
    close_everything(0);
    bh_io_listener_close(&listener);
    is_listening = false;
    REQUIRE(!hostile.has_portal && !bh_io_counts().arena_bytes, "Linux gets its pages back");
    return 0;
}
