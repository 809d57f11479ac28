/* What the files of the I/O library share. One lock guards all of it, and is never held in a sleep.
 *
 * Every size and index that decides anything is private. The portal is touched only under the lock,
 * by a thread that is counted as spinning, or through an open arena, and is closed only when there
 * is none of those. Shared words are loaded and stored, never exchanged: Linux could make an
 * exclusive store fail for ever. */
#pragma once
#include "bulkhead_io.h"
#include "lib/io/port.h"

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

enum io_opcode {
    IORING_OP_NOP = 0,
    IORING_OP_READV = 1,
    IORING_OP_WRITEV = 2,
    IORING_OP_FSYNC = 3,
    IORING_OP_POLL_ADD = 6,
    IORING_OP_SENDMSG = 9,
    IORING_OP_RECVMSG = 10,
    IORING_OP_ACCEPT = 13,
    IORING_OP_ASYNC_CANCEL = 14,
    IORING_OP_CONNECT = 16,
    IORING_OP_OPENAT = 18,
    IORING_OP_CLOSE = 19,
    IORING_OP_READ = 22,
    IORING_OP_WRITE = 23,
    IORING_OP_SEND = 26,
    IORING_OP_RECV = 27,
    IORING_OP_SHUTDOWN = 34,
    IORING_OP_SOCKET = 45,
    IORING_OP_BIND = 56,
    IORING_OP_LISTEN = 57,
};

enum {
    IORING_ACCEPT_MULTISHOT = 1,
    IORING_FSYNC_DATASYNC = 1,
    IO_BATCH = 32,      /* of completions, and of answers, taken at once */
    IO_MOST_HELD = 12,  /* arenas of one operation: 8 of buffers, a table, a name and so on */
    IO_LAST_ERRNO = 133 /* EHWPOISON */
};

struct io_connection {
    struct bh_io_options options;
    enum bh_io_state state;
    bool has_portal;
    int handle, proxy_pid;
    uint8_t *memory;
    uint64_t proxy_address;
    uint32_t lent_pages, wanted_pages, room_pages;
    bool is_at_limit;            /* the rules allow no more room */
    uint32_t refusals;           /* by Linux, of more pages */
    uint32_t refusals_at_asking; /* the proxy's own count */
    uint64_t check_due_ns;
    uint64_t signals;
    uint32_t news;
    struct bh_io_counts counts;
};

extern struct io_connection io;

static inline void *io_page(uint32_t page)
{
    return io.memory + (size_t)page * BH_PAGE_BYTES;
}

static inline struct bh_proxy_control *io_control(void)
{
    return io_page(0);
}

/* wait.c. Unlocking wakes whoever has cause to wake. */
void io_lock(void);
void io_unlock(void);
void io_announce(void);
bool io_is_watched(void);

/* Linux has cause to end `wakes` more sleeps, or has brought news that nobody asked for. */
void io_allow_wakes(uint32_t wakes);
void io_charge_wake(void);

/* As bh_io_await, whatever interrupts it. Without the lock. */
int io_await_regardless(struct bh_promise *promise, uint64_t deadline_ns);

/* bh_io_wait for a loop that looks, and then waits. News that comes at the deadline gets one more
 * look, and no stream of news gets a second. `is_late` begins false. Without the lock. */
static inline int io_wait_again(uint32_t seen, uint64_t deadline_ns, bool *is_late)
{
    int status = *is_late ? BH_E_TIMEOUT : bh_io_wait(seen, deadline_ns);
    *is_late = status >= 0 && bh_now_ns() >= deadline_ns;
    return status;
}

/* connection.c */
void io_take_news(bool was_woken);
void io_let_go_if_unused(void);
int io_ask_for_pages(uint32_t pages);

/* rings.c. The two that push are false if the ring is full. */
void io_rings_reset(void);
bool io_push_submission(const struct bh_uring_submission *submission);
bool io_push_call(const struct bh_proxy_call *call);
bool io_push_cancellation(uint64_t tag, bool of_call);
void io_discard_descriptor(int descriptor);
void io_ring_bell(void);
void io_take_completions(void);
bool io_has_completions(void);
void io_want_wake(bool wants);

/* promise.c */
int io_submit(struct bh_promise *promise, const struct bh_io_op *op);
void io_abandon(struct bh_promise *promise);
void io_complete(uint64_t tag, int64_t result, bool is_answer, bool has_more);
void io_fail_all(void);

/* arena.c */
struct io_holds {
    uint8_t count, blocks[IO_MOST_HELD];
};

/* Gives the proxy's address, and keeps the arena's pages from reuse until io_release. */
int io_hold(struct io_holds *holds, const void *data, size_t bytes, uint64_t *address);
void io_release(struct io_holds *holds);
bool io_has_arenas(void);

/* translate.c. Fills in the arguments as Linux is to see them, and what a count may come to. */
int io_translate(const struct bh_io_op *op, struct io_holds *holds,
                 uint64_t arguments[BH_IO_ARGUMENTS], int64_t *most);
