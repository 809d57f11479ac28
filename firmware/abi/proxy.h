/* What an enclave and its proxy keep in a portal, page by page:
 *
 *   control | io_uring's indices and completions | its submissions | calls | answers | arenas...
 *
 * A call is a Linux system call that a thread of the proxy makes, or one of enum bh_proxy_service.
 * Indices run freely, and each field has one writer. An address is the proxy's. */
#pragma once
#include <stdint.h>

enum {
    BH_PROXY_VERSION = 1,
    BH_PROXY_ENTRIES = 256, /* of submissions, of calls and of answers */
    BH_PROXY_COMPLETIONS = 512,
    BH_PROXY_DESCRIPTORS = 1024, /* the enclave's are below this, and the proxy's own from here */
    BH_PROXY_SIGNALS = 64,

    BH_PROXY_RING_PAGE = 1,
    BH_PROXY_SUBMISSION_PAGE = 4,
    BH_PROXY_CALL_PAGE = 8,
    BH_PROXY_ANSWER_PAGE = 12,
    BH_PROXY_ARENA_PAGE = 13,
    BH_PROXY_LEAST_PAGES = 16,
    BH_PROXY_FIRST_PAGES = 32, /* lent unasked, if the rules allow */
};

enum bh_proxy_ending { BH_PROXY_RUNNING, BH_PROXY_EXITED, BH_PROXY_SIGNALLED };

struct bh_proxy_control {
    /* The proxy's. It sets these three before it lends the first page. */
    uint32_t version;
    uint32_t pid;
    uint64_t address; /* of this page */
    uint32_t call_head;
    uint32_t answer_tail;
    uint32_t is_listening; /* a thread is polling the calls, which need no doorbell meanwhile */
    uint32_t refusals;     /* how often Linux has had no memory for `wanted_pages` */
    uint32_t proxy_padding[8];
    /* The enclave's. */
    uint32_t call_tail;
    uint32_t answer_head;
    uint32_t wanted_pages;
    uint32_t is_spinning; /* on a core of its own, so the proxy may poll for the next call */
    uint32_t takes_signals;
    uint32_t ending; /* enum bh_proxy_ending */
    uint32_t status; /* or the signal */
};

/* Linux's struct io_rings. The proxy refuses a kernel that lays it out otherwise. */
enum bh_uring_flag {
    BH_URING_NEED_WAKEUP = 1, /* in `submission_flags` */
    BH_URING_OVERFLOW = 2,    /* likewise */
    BH_URING_NO_WAKE = 1,     /* in `completion_flags`; it holds for answers too */
    BH_URING_MORE = 2,        /* in a completion's `flags` */
};

struct bh_uring_completion {
    uint64_t tag;
    int32_t result;
    uint32_t flags;
};

struct bh_uring_header {
    uint32_t submission_head, submission_tail;
    uint32_t completion_head, completion_tail;
    uint32_t sizes[4]; /* never read */
    uint32_t dropped;
    uint32_t submission_flags, completion_flags;
    uint32_t padding[5];
    struct bh_uring_completion completions[BH_PROXY_COMPLETIONS];
};

/* Linux's struct io_uring_sqe. */
struct bh_uring_submission {
    uint8_t opcode, flags;
    uint16_t modifiers;
    int32_t descriptor;
    uint64_t offset, address;
    uint32_t length, operation_flags;
    uint64_t tag;
    uint32_t unused, file_index;
    uint64_t padding[2];
};

enum bh_proxy_service {
    BH_PROXY_CANCEL = 0x1000, /* (tag): EINTR for that call if it blocks. This has no answer */
    BH_PROXY_DESCRIBE,        /* (struct bh_proxy_process *, text, capacity) -> the text's size */
    BH_PROXY_SPAWN,           /* (struct bh_proxy_child *, text, bytes, moves) -> pid */
};

struct bh_proxy_call {
    uint64_t tag, number;
    uint64_t arguments[6];
};

/* An operation's tag is never one of these. */
enum bh_proxy_tag {
    BH_PROXY_TAG_NONE,
    BH_PROXY_TAG_SIGNAL, /* an answer whose result is a signal that the proxy has caught */
    BH_PROXY_TAG_ASIDE,  /* of a cancellation or a close that nobody waits for */
};

struct bh_proxy_answer {
    uint64_t tag;
    int64_t result;
};

/* Its text is the arguments and then the environment, each ended by a zero. */
struct bh_proxy_process {
    uint32_t argument_count, variable_count;
    uint32_t pid, parent_pid, uid, effective_uid, gid, effective_gid;
    uint32_t umask;
    uint32_t is_run;                           /* by `bulkhead-proxy run`, and not by `serve` */
    uint64_t ignored_signals, blocked_signals; /* signal n is bit n - 1 */
    uint64_t open_descriptors[16];             /* a bit each */
    uint64_t real_time_ns;                     /* CLOCK_REALTIME */
};

struct bh_proxy_move {
    int32_t from, to; /* the proxy's descriptor, and its number in the child */
};

enum bh_proxy_child_flag { BH_PROXY_NEW_SESSION = 1, BH_PROXY_SET_GROUP = 2 };

/* Its text is the path, the arguments and the environment. It has no descriptors but its moves. A
 * signed image is started as by `bulkhead-proxy run`. */
struct bh_proxy_child {
    uint32_t argument_count, variable_count, move_count;
    uint32_t flags;
    int32_t group;
    int32_t folder; /* a descriptor of the proxy's to start in, or -1 for the proxy's own */
    uint64_t ignored_signals, blocked_signals;
};
