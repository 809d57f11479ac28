/* The exchange: how a client asks its launcher for what only Linux can do.
 *
 * The client fills in a request and yields. The launcher answers in `result` and `data`, and runs
 * it again. Linux can change any of it at any time, so the client reads each value once. */
#pragma once
#include "abi/channel.h"
#include "bulkhead.h"

enum {
    EXCHANGE_ARGUMENTS = 4,
    EXCHANGE_DATA_BYTES = (BH_EXCHANGE_PAGES - 1) * BH_PAGE_BYTES,
    EXCHANGE_TOPICS = 16,
    EXCHANGE_COMMAND_BYTES = 4096,
    EXCHANGE_NOT_BEGUN = -513, /* a system call's result: a signal's handler has to run first */
};

enum exchange_request {
    EXCHANGE_COMMAND,     /* () -> bytes of the words in `data`, each with its zero */
    EXCHANGE_SYSTEM_CALL, /* (its own), with `number` and `pointers` -> Linux's result */
    EXCHANGE_SIGNAL,      /* (signal, enum exchange_disposition) -> 0 or a negative errno */
    EXCHANGE_LOG,         /* (bytes) */
    EXCHANGE_NEXT_PERIOD, /* () */
    EXCHANGE_TOPIC_OPEN,  /* (topic, role), its name in `data` -> the own sender */
    EXCHANGE_TOPIC_CLOSE, /* (topic) */
    EXCHANGE_PUBLISH,     /* (topic, bytes) */
    EXCHANGE_RECEIVE,     /* (topic, capacity) -> bytes, and `info` */
    /* (a bit for each topic, whether to hear the bell, deadline_ns) -> a topic that has news, or
     * EXCHANGE_TOPICS after the bell, a signal or the deadline */
    EXCHANGE_WAIT,
};

enum exchange_disposition { EXCHANGE_DEFAULT, EXCHANGE_IGNORE, EXCHANGE_CATCH };

struct exchange {
    uint32_t request;
    uint32_t pointers; /* a bit for each argument that is an offset into `data` */
    uint64_t number;
    uint64_t arguments[EXCHANGE_ARGUMENTS];
    int64_t result;
    uint64_t signals; /* that the launcher has caught: bit 0 is signal 1. The client clears them */
    uint64_t heeded;  /* those for which a call that may block is EXCHANGE_NOT_BEGUN */
    int32_t exit_status;
    struct bh_message_info info;
    _Alignas(BH_PAGE_BYTES) uint8_t data[EXCHANGE_DATA_BYTES];
};

_Static_assert(sizeof(struct exchange) == (size_t)BH_EXCHANGE_PAGES * BH_PAGE_BYTES,
               "it fills them");
