#include "kernel/core/trace.h"

/* The window lies outside secure memory, so the kernel never reads its own counts back from it. */
static struct {
    uint64_t head, dropped;
} written[BH_MAX_CORES][BH_MAX_PARTITIONS];

void trace_init(void)
{
    memset(written, 0, sizeof written);
    board->trace->ticks_per_second = arch_ticks_per_second();
    board->trace->version = BH_TRACE_VERSION;
}

static bool make_room(const struct partition *partition, uint64_t records)
{
    unsigned core = arch_core();
    struct bh_trace_ring *ring = &board->trace->rings[core][partition->id];
    uint64_t unread =
        written[core][partition->id].head - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
    if (unread <= BH_TRACE_RECORDS - records)
        return true;
    ring->dropped = written[core][partition->id].dropped += records;
    return false;
}

void trace(const struct partition *partition, uint8_t program, enum bh_event event, uint32_t a,
           uint64_t b, uint64_t c)
{
    if (!make_room(partition, 1))
        return;
    unsigned core = arch_core();
    struct bh_trace_ring *ring = &board->trace->rings[core][partition->id];
    uint64_t *head = &written[core][partition->id].head;
    ring->records[*head % BH_TRACE_RECORDS] = (struct bh_record){
        arch_now(), (uint8_t)event, (uint8_t)core, partition->id, program, a, b, c,
    };
    __atomic_store_n(&ring->head, ++*head, __ATOMIC_RELEASE);
}

void trace_line(const struct partition *partition, uint8_t program, const char *text, size_t bytes)
{
    struct __attribute__((packed)) {
        uint32_t a;
        uint64_t b, c;
    } piece;
    /* A line is kept whole or not at all, or its reader would join it to the next. */
    if (!make_room(partition, bytes / sizeof piece + 1))
        return;
    for (size_t at = 0; at <= bytes; at += sizeof piece) {
        memset(&piece, 0, sizeof piece);
        memcpy(&piece, text + at, min(sizeof piece, bytes - at));
        trace(partition, program, BH_EVENT_LOG, piece.a, piece.b, piece.c);
    }
}
