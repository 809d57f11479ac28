/* A process's io_uring. A polled one has its poll thread on core 0 and the process on core 1, as
 * an enclave has. Linux's workers may use either. */
#pragma once
#include <liburing.h>
#include <sched.h>
#include <string.h>

enum { RING_ENTRIES = 64, POLL_IDLE_MS = 100 };

static struct io_uring ring;

/* `side` is "polled" or "liburing". */
static inline bool ring_open(const char *side)
{
    struct io_uring_params wishes = {0};
    bool is_polled = strcmp(side, "polled") == 0;
    if (is_polled) {
        wishes.flags = IORING_SETUP_SQPOLL | IORING_SETUP_SQ_AFF;
        wishes.sq_thread_idle = POLL_IDLE_MS;
    }
    if (io_uring_queue_init_params(RING_ENTRIES, &ring, &wishes) < 0)
        return false;
    cpu_set_t second = {0};
    CPU_SET(1, &second);
    return !is_polled || sched_setaffinity(0, sizeof second, &second) == 0;
}
