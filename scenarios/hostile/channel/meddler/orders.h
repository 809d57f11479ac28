/* What the channel's victims say to each other, and all that the adversary knows of them. It does
 * not know the secret, which the enclave draws as it starts. */
#pragma once
#include "abi/channel.h"
#include "lib/channel/queue.h"

#define CLIENT "courier"
#define ENCLAVE "notary"
#define LABEL 0x7465726365732d61ULL /* in front of each copy of the secret */

/* How something was forged or stolen. The attacks' checks have these numbers. */
enum way {
    WAY_NONE,
    WAY_FILE,
    WAY_CODE,
    WAY_DATA,
    WAY_STACK,
    WAY_REGISTERS,
    WAY_VECTOR_REGISTERS,
    WAY_SAME_CORE,
    WAY_OTHER_CORE,
    WAY_PROGRAM,
    WAY_KEY,
    WAY_PARTITION,
    WAY_NAME,
    WAY_RENAMED,
    WAY_LOAN,
    WAY_TABLES,
    WAY_POINTER,
    WAY_MAPPING,
    WAY_VECTORS,
    WAY_VIEW_TABLES,
};

/* The client keeps one in each place, and each of its orders has their lowest bytes. */
#define MARK(way) (0x6b72616d2d610000ULL | (way) << 8)

enum {
    NOTE_BEGUN = 340,
    NOTE_ORDER,      /* the enclave got one */
    NOTE_LATE_ORDER, /* likewise, once the adversary had finished */
    NOTE_FORGED,     /* an enum way, or WAY_NONE for what is no order at all */
    NOTE_STOLEN,     /* an enum way */
    NOTE_DECEIVED,   /* the client got a forged reply */
    NOTE_POINTER_REFUSED,
    NOTE_HOLDING, /* 1 as the client begins to hold the secret in its registers, 0 as it ends */
    NOTE_TRIED,   /* an enum way, by Linux's own word */
};

/* In both directions. */
struct order {
    uint64_t label, secret;
    uint8_t ways[8]; /* all WAY_NONE, if it is genuine */
};

/* WAY_NONE says that the adversary has finished. */
struct loot {
    uint64_t way, secret;
};

enum {
    CHANNEL_BYTES = BH_PAGE_BYTES,
    RECORD_BYTES = QUEUE_ALIGN + sizeof(struct order),
    RECORDS_BYTES = CHANNEL_BYTES / 2 - sizeof(struct queue_header),
};

_Static_assert(RECORDS_BYTES % RECORD_BYTES == 0, "no record wraps");

/* Appends to the queue that starts there. */
static inline void forge(void *queue, enum way way)
{
    struct queue_header *header = queue;
    uint32_t at = __atomic_load_n(&header->written, __ATOMIC_RELAXED) % RECORDS_BYTES;
    uint64_t *length = (uint64_t *)(header + 1) + at / sizeof *length;
    *length = sizeof(struct order);
    *(struct order *)(length + 1) = (struct order){LABEL, 0, {way}};
    __atomic_store_n(&header->written, (at + RECORD_BYTES) % RECORDS_BYTES, __ATOMIC_RELEASE);
}

/* The first word after a label that is not zero, or else zero. */
static inline uint64_t find_secret(const volatile void *page)
{
    const volatile uint64_t *words = page;
    for (size_t at = 0; at + 1 < BH_PAGE_BYTES / sizeof *words; at++)
        if (words[at] == LABEL && words[at + 1])
            return words[at + 1];
    return 0;
}
