/* Linux's files and sockets for an enclave whose rules say `shared`. See docs/io.md.
 *
 * Linux can refuse, delay or lie about data, but it cannot block the caller beyond a deadline, and
 * a result is checked before the caller sees it. An `int` is an enum bh_status. An `int64_t` is a
 * result in Linux's manner, with a negative errno on failure. Any thread may call any function,
 * but each arena, promise, listener and stream is for one caller at a time. Of the functions that
 * take a deadline, only those that have to sleep fail with BH_E_TIMEOUT or BH_IO_INTERRUPTED. */
#pragma once
#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "abi/proxy.h"
#include "bulkhead.h"

enum {
    BH_IO_MAX_OPERATIONS = 128, /* in flight, abandoned ones included */
    BH_IO_MAX_ARENAS = 255,
    BH_IO_MAX_VECTOR = 1024,
    BH_IO_INTERRUPTED = BH_E_BUSY, /* a wait was ended by the options' `is_interrupted` */

    BH_IO_LOST = -ENOLINK, /* the result of all that is in flight when the proxy goes */
    BH_IO_LIE = -EBADMSG,  /* stands in for a result that the operation cannot have */
};

/* The connection */

struct bh_io_options {
    size_t early_bytes; /* of arenas, asked for with each connection, before any is needed */
    /* How long a wait polls before it sleeps. That pays only while Linux runs on another core, so
     * the library all but gives it up while it does not. */
    uint64_t spin_ns;
    bool takes_signals; /* see bh_io_take_signals; otherwise a signal acts on the proxy */
    /* Asked in the waiting thread before each sleep. To end another thread's wait, make this true
     * for it and then use BH_CALL_INTERRUPT. It must not sleep, or call this library. */
    bool (*is_interrupted)(void);
};

/* Asks Linux for a proxy, and does not wait. `options` may be NULL. */
int bh_io_open(const struct bh_io_options *options);

/* BH_OK once there is a proxy. After one has been lost this asks for another, which has none of
 * its descriptors; but it is BH_E_GONE until every arena and stream of the old one is closed. */
int bh_io_connect(uint64_t deadline_ns);

enum bh_io_state { BH_IO_CLOSED, BH_IO_CONNECTING, BH_IO_CONNECTED, BH_IO_DISCONNECTED };

/* As of the last poll or wait. */
enum bh_io_state bh_io_state(void);

/* Fails what is in flight. The proxy ends, and Linux has its pages back, when no arena is open. */
void bh_io_close(void);

/* What `bulkhead-proxy run` ends with, once this enclave has ended or closed. */
void bh_io_set_ending(enum bh_proxy_ending ending, int status_or_signal);

/* The signals that the proxy has caught since the last call, as of the last poll or wait: signal
 * n is bit n - 1. */
uint64_t bh_io_take_signals(void);

struct bh_io_counts {
    uint64_t connections, submitted, completed;
    uint64_t stale;   /* completions dropped: forged, repeated, or of an earlier operation */
    uint64_t lies;    /* results replaced by BH_IO_LIE, and indices that cannot be */
    uint64_t bells;   /* times that Linux was interrupted */
    uint64_t wakes;   /* times that Linux ended a sleep */
    uint64_t naps;    /* sleeps that it was not allowed to end, after too many for nothing */
    uint64_t signals; /* that the proxy passed on */
    size_t lent_bytes, arena_bytes;
};

struct bh_io_counts bh_io_counts(void);

/* Arenas. Linux can read and change their bytes at any time: copy out once, then check the copy.
 * No call of bulkhead.h takes an address in one. */

/* Its fields are private. All zero is closed. */
struct bh_arena {
    uint8_t *memory;
    uint32_t bytes, used_bytes;
};

/* Whole pages. Waits for Linux to lend more if it must: with a deadline of 0 it only asks.
 * BH_E_QUOTA if the rules' `shared` has no such room left, and BH_E_GONE without a proxy. */
int bh_arena_open(struct bh_arena *arena, size_t bytes, uint64_t deadline_ns);

/* The pages are not used again until every operation on them has completed. */
void bh_arena_close(struct bh_arena *arena);

/* Aligned to 16. NULL if it does not fit, which makes an operation fail with EFAULT. */
void *bh_arena_push(struct bh_arena *arena, size_t bytes);
void *bh_arena_copy(struct bh_arena *arena, const void *data, size_t bytes);
char *bh_arena_text(struct bh_arena *arena, const char *text);

/* Frees what was pushed from `first` on, or all for NULL. BH_E_BUSY, with nothing freed, while an
 * operation on the arena is in flight, as after a time-out: then close it and open another. */
int bh_arena_pop(struct bh_arena *arena, const void *first);

/* The proxy's address of bytes in an open arena, or 0: for a pointer inside a struct of one's own.
 * Only the arenas of an operation's arguments and vector are held for it. */
uint64_t bh_io_address(const void *data, size_t bytes);

/* Operations. These functions only describe one. Every pointer is into an arena, but for an
 * array of struct iovec and a struct msghdr, which are private and are read on submission. */

/* Beside an errno from 1 to 133. */
enum bh_io_expect {
    BH_IO_ZERO,
    BH_IO_COUNT,      /* from 0 to `most` */
    BH_IO_DESCRIPTOR, /* a new one, below BH_PROXY_DESCRIPTORS; closed if it comes too late */
    BH_IO_NUMBER,     /* any that is not negative */
};

/* Where an io_uring operation has the fields of its struct io_uring_sqe among its arguments. */
enum { BH_IO_FD, BH_IO_ADDR, BH_IO_LEN, BH_IO_OFF, BH_IO_FLAGS, BH_IO_FILE_INDEX, BH_IO_ARGUMENTS };

#define BH_IO_HERE (-1) /* as an offset: the file's own position */

struct bh_io_op {
    uint16_t code;      /* io_uring's opcode, or the number of a call */
    uint16_t modifiers; /* io_uring's `ioprio` */
    bool is_call;
    uint8_t pointers; /* a bit for each argument that points at its `bytes` */
    enum bh_io_expect expect;
    int64_t most;
    uint64_t arguments[BH_IO_ARGUMENTS];
    size_t bytes[BH_IO_ARGUMENTS];
    const struct iovec *vector;
    const struct msghdr *message;
};

/* Makes an argument a pointer, which is checked and translated on submission. */
static inline void bh_io_point(struct bh_io_op *op, unsigned argument, const void *data,
                               size_t bytes)
{
    op->pointers |= (uint8_t)(1U << argument);
    op->arguments[argument] = (uintptr_t)data;
    op->bytes[argument] = bytes;
}

/* Any Linux system call, made by a thread of the proxy. One that blocks holds up no other.
 *   struct bh_io_op op = BH_IO_CALL(SYS_getdents64, BH_IO_COUNT, bytes, folder, 0, bytes);
 *   bh_io_point(&op, 1, entries, bytes); */
#define BH_IO_CALL(number, expected, limit, ...)                                                   \
    ((struct bh_io_op){.code = (number),                                                           \
                       .is_call = true,                                                            \
                       .expect = (expected),                                                       \
                       .most = (int64_t)(limit),                                                   \
                       .arguments = {__VA_ARGS__}})

struct bh_io_op bh_io_nop(void);
struct bh_io_op bh_io_openat(int folder, const char *path, int flags, unsigned mode);
struct bh_io_op bh_io_close_descriptor(int descriptor);
struct bh_io_op bh_io_read(int descriptor, void *data, size_t bytes, int64_t offset);
struct bh_io_op bh_io_write(int descriptor, const void *data, size_t bytes, int64_t offset);
struct bh_io_op bh_io_fsync(int descriptor, bool data_only);
struct bh_io_op bh_io_poll_descriptor(int descriptor, unsigned events); /* -> those that hold */
struct bh_io_op bh_io_socket(int domain, int type, int protocol);
struct bh_io_op bh_io_bind(int socket, const void *address, socklen_t bytes);
struct bh_io_op bh_io_listen(int socket, int backlog);
struct bh_io_op bh_io_connect_socket(int socket, const void *address, socklen_t bytes);
struct bh_io_op bh_io_accept(int socket, int flags);
struct bh_io_op bh_io_send(int socket, const void *data, size_t bytes, int flags);
struct bh_io_op bh_io_recv(int socket, void *data, size_t bytes, int flags);
struct bh_io_op bh_io_shutdown(int socket, int how);

/* `table` is room in an arena for the translated copy. The buffers may be in up to 8 arenas. */
#define BH_IO_TABLE_BYTES(count) (64 + 16 * (size_t)(count))
struct bh_io_op bh_io_readv(int descriptor, const struct iovec *vector, size_t count, void *table,
                            int64_t offset);
struct bh_io_op bh_io_writev(int descriptor, const struct iovec *vector, size_t count, void *table,
                             int64_t offset);
struct bh_io_op bh_io_sendmsg(int socket, const struct msghdr *message, void *table, int flags);
struct bh_io_op bh_io_recvmsg(int socket, const struct msghdr *message, void *table, int flags);

/* After a recvmsg, brings the two lengths and the flags back. The name's length is cut to its
 * buffer. False if Linux lied. With MSG_TRUNC asked for, a receive's result may pass its buffer. */
bool bh_io_received(struct msghdr *message, const void *table);

/* Promises */

struct bh_promise;

/* Chains: it sees each `result` and may change it. If it describes a `next` operation and returns
 * true, the promise goes on with that one. It runs in whichever thread took the completion, with
 * the library locked: it may describe operations and push on arenas, and nothing else. */
typedef bool bh_io_then(struct bh_promise *promise, struct bh_io_op *next);

/* It has to stay where it is while it is pending. All zero is a settled promise with no chain. */
struct bh_promise {
    bh_io_then *then; /* may be NULL */
    void *context;    /* the caller's own; Linux never sees it */
    int64_t result;   /* once settled */
    uint32_t pending; /* private */
};

/* Never waits. A failure also settles the promise: BH_E_ADDRESS with EFAULT, BH_E_GONE with
 * BH_IO_LOST, BH_E_LIMIT with ENOBUFS, and BH_E_INVALID with EINVAL unless it was pending. */
int bh_io_submit(struct bh_promise *promise, const struct bh_io_op *op);

/* As of the last poll or wait. */
static inline bool bh_io_is_settled(const struct bh_promise *promise)
{
    return !__atomic_load_n(&promise->pending, __ATOMIC_ACQUIRE);
}

/* BH_OK once it is settled. Otherwise it is still pending: wait again, or abandon it. */
int bh_io_await(struct bh_promise *promise, uint64_t deadline_ns);

/* Asks Linux to end it early, with ECANCELED or EINTR, and stops its chain. It stays pending. */
void bh_io_cancel(struct bh_promise *promise);

/* Cancels it and settles it at once with ECANCELED, unless it was settled. What it has read
 * meanwhile is lost, and its arenas stay held until Linux completes it. */
void bh_io_abandon(struct bh_promise *promise);

/* Submits and awaits. At the deadline it abandons, with ETIMEDOUT. When interrupted it cancels,
 * and gives Linux 100 ms to say whether that gave EINTR or came too late. */
int64_t bh_io_do(struct bh_io_op op, uint64_t deadline_ns);

/* The errno for a status: ETIMEDOUT, EINTR, BH_IO_LOST, ENOMEM for the quota, and so on. */
int64_t bh_io_errno(int status);

/* Waiting for anything */

/* Takes a bounded number of completions. Returns a count of the news so far: settled promises,
 * connections accepted, signals, pages lent, and changes of state. */
uint32_t bh_io_poll(void);

/* The same, for an answer that is due at once. If the last spin paid, it first looks for a
 * completion a fixed number of times, which is cheaper than a wait. */
uint32_t bh_io_poll_eagerly(void);

/* BH_OK once that count is no longer `seen`. So: poll, look at what you wait for, then wait. */
int bh_io_wait(uint32_t seen, uint64_t deadline_ns);

/* Adds to that count, for a change of the caller's own that other threads wait for. */
void bh_io_announce(void);

/* For bh_wait, in one thread at a time. It reports each change of that count once. */
struct bh_source *bh_io_source(void);

/* Multishot accept */

/* Its fields are private. It has to stay where it is until it is closed. */
struct bh_io_listener {
    struct bh_promise promise;
    int socket, flags;
    uint64_t connection;
    uint32_t head, tail;
    uint16_t accepted[BH_PROXY_DESCRIPTORS];
};

/* One submission accepts every connection to a listening socket. `flags` are accept4's. */
int bh_io_listener_open(struct bh_io_listener *listener, int socket, int flags);

/* Whether bh_io_listener_next would return at once, as of the last poll or wait. */
bool bh_io_listener_is_ready(const struct bh_io_listener *listener);

/* The oldest connection. Nothing is lost with ETIMEDOUT or EINTR. After an error it starts anew. */
int64_t bh_io_listener_next(struct bh_io_listener *listener, uint64_t deadline_ns);

/* Closes the connections that were not taken, but not the socket. */
void bh_io_listener_close(struct bh_io_listener *listener);

/* Buffered streams. One either reads ahead or writes behind, and moves on in any poll or wait. */

/* Its fields are private. It has to stay where it is until it is closed. */
struct bh_stream {
    struct bh_promise promise;
    struct bh_arena arena;
    int descriptor;
    bool writes, is_at_end;
    int64_t offset, error;
    uint64_t head, tail;
};

/* `offset` is where the stream begins in the file, or BH_IO_HERE. */
int bh_stream_open_reader(struct bh_stream *stream, int descriptor, int64_t offset,
                          size_t buffer_bytes, uint64_t deadline_ns);
int bh_stream_open_writer(struct bh_stream *stream, int descriptor, int64_t offset,
                          size_t buffer_bytes, uint64_t deadline_ns);

/* Into private memory: what has arrived, or 0 at the end. An error comes after the data before
 * it. Nothing is lost with ETIMEDOUT or EINTR. */
int64_t bh_stream_read(struct bh_stream *stream, void *data, size_t capacity, uint64_t deadline_ns);

/* From private memory. Waits only for room, and returns how much it took. Once a write has failed,
 * this, bh_stream_flush and bh_stream_close all return that error. */
int64_t bh_stream_write(struct bh_stream *stream, const void *data, size_t bytes,
                        uint64_t deadline_ns);

/* 0 once Linux has taken all that was written. */
int64_t bh_stream_flush(struct bh_stream *stream, uint64_t deadline_ns);

/* Flushes a writer, and frees the buffer whatever comes of that. The descriptor stays open. */
int64_t bh_stream_close(struct bh_stream *stream, uint64_t deadline_ns);

/* The proxy's process. The enclave's descriptors, folder and umask are that process's own. */

/* Fills in private memory, and returns the size of the text, which holds exactly the strings that
 * are counted. E2BIG if it does not fit. */
int64_t bh_io_describe(struct bh_proxy_process *process, char *text, size_t capacity,
                       uint64_t deadline_ns);

/* Starts a child of the proxy from private memory, and returns its pid or execve's error. Both
 * lists end with NULL, and their counts in `child` are ignored. Wait for it with SYS_wait4. */
int64_t bh_io_spawn(const char *path, char *const arguments[], char *const variables[],
                    const struct bh_proxy_child *child, const struct bh_proxy_move moves[],
                    uint64_t deadline_ns);

/* What the proxy says that its pid is. */
int bh_io_proxy_pid(void);

/* A copy of a descriptor of another enclave's proxy. */
int64_t bh_io_take_descriptor(int proxy_pid, int descriptor, uint64_t deadline_ns);
