/* The calls into the kernel.
 *
 * An enclave puts the number in x8 and the arguments from x0, and runs `svc #1`. Linux puts
 * BH_SMC_OWNER << 24 | program << 8 | number in x0 and the arguments from x1, and runs `smc #0`;
 * `program` names the calling process in the trace. The result comes back in x0, and every other
 * register is kept. An address is virtual for an enclave and physical for Linux.
 *
 * No call touches more than a few pages. Callers loop, so they pay for the whole job and can
 * be preempted between its steps. A name is BH_NAME_BYTES long, padded with zeros. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum bh_call {
    BH_CALL_NULL,           /* () */
    BH_CALL_EXIT,           /* (status) */
    BH_CALL_NEXT_PERIOD,    /* () */
    BH_CALL_WAIT,           /* (handles a byte each, count, deadline_ticks) */
    BH_CALL_MAP,            /* (address, access): one page */
    BH_CALL_UNMAP,          /* (address) */
    BH_CALL_CLOSE,          /* (handle) */
    BH_CALL_TOPIC_OPEN,     /* (name, role, struct bh_topic_info *) -> handle */
    BH_CALL_TOPIC_MAP,      /* (handle, page, address): local ring first, then incoming */
    BH_CALL_TOPIC_SYNC,     /* (handle) -> 1 if more wait: passes one message on */
    BH_CALL_TOPIC_ATTACH,   /* (handle, share): Linux's memory for its two rings */
    BH_CALL_TOPIC_RECEIVED, /* (handle, sent_ticks, sender): for the trace */
    BH_CALL_DEVICE_OPEN,    /* (name) -> handle */
    BH_CALL_DEVICE_PUSH,    /* (handle, data, bytes) -> bytes */
    BH_CALL_DEVICE_POP,     /* (handle, data, capacity) -> bytes */
    BH_CALL_DEVICE_PENDING, /* (handle) -> bytes to pop, or as BH_CARD_IS_MASKED */
    BH_CALL_SHARE,          /* (struct bh_extent *, count) -> share */
    BH_CALL_UNSHARE,        /* (share) */
    BH_CALL_START_STORED,   /* (name, struct bh_grant * or 0) */
    BH_CALL_START_SHARED,   /* (share, bytes) */
    BH_CALL_START_RESULT,   /* (deadline_ticks) -> BH_E_BUSY, or BH_OK after a sleep: ask again */
    BH_CALL_SHUTDOWN,       /* () */
    BH_CALL_LOG,            /* (text, bytes) */
    BH_CALL_NOTE,           /* (tag, value) */
    BH_CALL_PROCESS_FIND,   /* (name, struct bh_program_rule *) -> program */
    BH_CALL_PROCESS_DONE,   /* (release_ticks, started_ticks): a job of a Linux process */
    BH_CALL_LOAD_READ,      /* (offset, data, bytes) -> bytes: from the untrusted image */
    BH_CALL_LOAD_KEY,       /* (partition name, key) */
    BH_CALL_LOAD_ADMIT,     /* (program name, partition name): may the requester start it? */
    BH_CALL_LOAD_GIVE,      /* (loader's page, address in the new enclave, access) */
    BH_CALL_LOAD_FINISH,    /* (entry, its argument) */
    BH_CALL_LOAD_MAP_CODE,  /* (offset): one more page of the loader itself */
    BH_CALL_YIELD,          /* () */
    BH_CALL_PROTECT,        /* (address, access) */
    BH_CALL_MOVE,           /* (address, new address): a page keeps its contents and access */
    BH_CALL_THREAD_START,   /* (struct bh_thread_request *) */
    BH_CALL_THREAD_EXIT,    /* (): any but the enclave's first */
    BH_CALL_FUTEX_WAIT,     /* (address, expected, deadline_ticks) -> BH_E_BUSY if it differs */
    BH_CALL_FUTEX_WAKE,     /* (address) -> how many were waiting: wakes the one that came first */
    BH_CALL_DEVICE_CONTROL, /* (handle, enum bh_device_request, value) */
    BH_CALL_LOAD_SEED,      /* (struct bh_seed_source *, for a tenant struct bh_tenant_birth *) */
    BH_CALL_TOPIC_LIST,     /* (place, struct bh_topic_listing *) -> BH_E_EMPTY if it is vacant */
    BH_CALL_SET_HANDLER, /* (entry, struct bh_trap_frame *): for this thread, which is then in it */
    BH_CALL_INTERRUPT,   /* (a thread's frame): an upcall, or in its handler a wait ends early */
    BH_CALL_PORTAL_OPEN, /* () -> handle, which has news when Linux wakes it */
    BH_CALL_PORTAL_GROW, /* (handle) -> pages that there is now room for */
    BH_CALL_PORTAL_LENT, /* (handle) -> pages, or BH_E_GONE once Linux has left */
    BH_CALL_PORTAL_RING, /* (handle, own): Linux's doorbell, or if `own` gives the handle news */
    BH_CALL_PORTAL_NEWS, /* (uint64_t *): a bit for each that has opened, rung or closed */
    BH_CALL_PORTAL_INFO, /* (number, struct bh_portal_info *) -> BH_E_GONE if it is closed */
    BH_CALL_PORTAL_LEND, /* (ticket, address, pages) -> pages lent so far */
    BH_CALL_PORTAL_WAKE, /* (ticket, whether Linux leaves it) */
    BH_CALL_FREEZE,      /* (entry): for the zygote */
    BH_CALL_TENANT_LOAD, /* (struct bh_tenant_request *) -> number; then START_RESULT */
    BH_CALL_TENANT_INTERRUPT, /* (number) */
    BH_CALL_TENANT_UNLOAD,    /* (number) -> BH_E_BUSY while it ends, then pages yet to come back */
    BH_CALL_LOAD_CLONE,       /* (address) -> BH_E_BUSY to ask again, BH_E_EMPTY if none is there */
    BH_CALL_GUEST_MAP,        /* (guest, address, a donated page's index, access) */
    BH_CALL_GUEST_UNMAP,      /* (guest, address) */
    BH_CALL_GUEST_GIVE,       /* (guest, address, a secure page of the caller's, access) */
    BH_CALL_GUEST_DESTROY,    /* (guest) -> BH_E_BUSY until it is gone */
    BH_CALL_CLIENT_RUN,       /* (channel, address of the exchange) -> enum bh_client_stop */
    BH_CALL_COUNT,
};

enum {
    BH_SMC_OWNER = 0xf2, /* a fast 64-bit call to a trusted OS */
    BH_MAX_HANDLES = 72,
    BH_MAX_WAIT = 8,
    BH_MAX_EXTENTS = 60, /* checking them is the kernel's longest step */
    BH_DEVICE_STEP_BYTES = 256,
    BH_DEVICE_LEAST_CHARGE = 16, /* bytes of a share that even the shortest push uses up */
    BH_LOG_BYTES = 128,
    BH_MAX_GRANT_DEPTH = 4,  /* of grants out of grants */
    BH_LEAST_GRANT_US = 200, /* given, and kept: less could all go on the kernel's own work */
    BH_INHERIT = -1,         /* a new thread's priority or core is that of its starter */
};

enum bh_access {
    BH_READ = 1,
    BH_WRITE = 2,
    BH_EXECUTE = 4,
    BH_SECURE =
        8, /* when mapping: never in fenced RAM, which DMA can reach and no code runs from */
};

enum bh_device_request {
    BH_DEVICE_SET_BAUD,      /* of a device that is not shared */
    BH_DEVICE_DISCARD_INPUT, /* -> bytes */
    BH_DEVICE_COUNT_UNSENT,  /* -> bytes that the hardware has not taken yet */
    /* A card takes only these. */
    BH_CARD_MAP,        /* -> the number of its registers' page. An enclave can ask once */
    BH_CARD_UNMASK,     /* for one interrupt */
    BH_CARD_IS_MASKED,  /* -> 1 at first, and from each interrupt to the next BH_CARD_UNMASK */
    BH_DEVICE_GET_BAUD, /* -> what was last set, or 0 */
    /* A tenant has its partition's device only between these two, and else gets BH_E_GONE. */
    BH_DEVICE_CLAIM, /* BH_E_BUSY until it is this tenant's turn: ask again within a lease */
    BH_DEVICE_RELEASE,
};

enum bh_role { BH_PUBLISHER = 1, BH_SUBSCRIBER = 2 };

struct bh_topic_info {
    uint32_t topic;     /* its rule's index */
    uint32_t port;      /* tells apart the topics of one pattern that the partition has open */
    uint32_t partition; /* the caller's */
    uint32_t flags;     /* enum bh_topic_flag */
    uint32_t crosses;   /* what this partition publishes has subscribers in another */
    uint32_t message_bytes;
    uint32_t local_slots; /* 0: the partition does not publish */
    uint32_t local_spares;
    uint32_t local_pages;
    uint32_t incoming_slots; /* 0: nothing comes in */
    uint32_t incoming_pages;
};

/* A topic that Linux may read. The places count from 0, and one past the last is BH_E_NOT_FOUND. */
struct bh_topic_listing {
    char name[BH_NAME_BYTES];
    uint32_t is_kept; /* by the rules or another partition, so that it lasts without Linux */
};

/* Physically contiguous pages of Linux's. */
struct bh_extent {
    uint64_t address;
    uint64_t pages;
};

/* What a starter gives up for as long as the new enclave lives. */
struct bh_grant {
    uint64_t budget_ticks; /* in each of the partition's periods */
    uint32_t pages;
    uint32_t fenced_pages;
};

/* In the enclave's memory, for each of its threads. */
struct bh_thread_words {
    uint32_t running;  /* the kernel clears and wakes this futex once the thread is gone */
    uint32_t busy;     /* the thread sets it while it must not be stopped half-way */
    uint32_t must_end; /* the kernel sets it, and spares a busy thread, when the enclave ends */
};

struct bh_thread_request {
    uint64_t entry, stack;
    uint64_t words; /* also the thread's argument */
    uint64_t starter_words;
    int32_t priority, core;
};

/* The loader hashes this into the seed of one enclave's random numbers. */
struct bh_seed_source {
    uint8_t secret[BH_SEED_BYTES];
    uint64_t program;
    uint64_t earlier_starts;
};
