/* What the files of a client's runtime share. All of it runs inside the view, as the one thread. */
#pragma once
#include <stdint.h>

#include "lib/client/exchange.h"
#include "lib/enclave/call.h"

#define EXCHANGE ((struct exchange *)BH_EXCHANGE_START)

/* For the request that is in the exchange. The result is whatever Linux likes. */
static inline int64_t ask_again(enum exchange_request request)
{
    EXCHANGE->request = request;
    kernel_call(BH_CALL_YIELD, 0, 0, 0);
    return __atomic_load_n(&EXCHANGE->result, __ATOMIC_RELAXED);
}

static inline int64_t ask(enum exchange_request request, uint64_t a, uint64_t b, uint64_t c)
{
    EXCHANGE->arguments[0] = a;
    EXCHANGE->arguments[1] = b;
    EXCHANGE->arguments[2] = c;
    return ask_again(request);
}

/* start.c */

_Noreturn void client_exit(int status);

/* Whether all of it is in the image or the stack, which Linux can neither read nor change. */
bool is_own(const void *buffer, size_t bytes, bool writes);

/* The functions that take the six arguments of a system call return as Linux would. */

/* forward.c. ENOSYS for a call that is not listed, and EPROTO for a result that cannot be true. */
long forward(long number, const uint64_t *arguments);
long forward_vector(long number, const uint64_t *arguments);

/* heap.c */
long heap_map(const uint64_t *arguments);
long heap_unmap(const uint64_t *arguments);

/* signals.c */
long signal_action(const uint64_t *arguments);
long signal_mask(const uint64_t *arguments);
uint64_t heeded_signals(void); /* those that are caught, and not blocked */

/* Runs the handlers of those that are pending. */
enum delivery { DELIVERED_NONE, DELIVERED_RESTARTING, DELIVERED_INTERRUPTING };
enum delivery deliver_signals(void);

/* wait.c. False if a signal's handler cut it short. */
bool sleep_until(uint64_t time_ns);
