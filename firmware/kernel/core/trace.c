#include "kernel/core/trace.h"

/* The window lies outside secure memory, so the kernel never reads its own counts back from it. */
static struct writer {
    _Alignas(32) struct bh_trace_ring *ring;
    uint64_t head, dropped;
} writers[BH_MAX_CORES][BH_MAX_PARTITIONS];

void trace_init(void)
{
    for (unsigned core = 0; core < BH_MAX_CORES; core++)
        for (unsigned id = 0; id < BH_MAX_PARTITIONS; id++)
            writers[core][id] = (struct writer){.ring = &board->trace->rings[core][id]};
    board->trace->ticks_per_second = arch_ticks_per_second();
    board->trace->version = BH_TRACE_VERSION;
}

static INLINE bool make_room(struct writer *writer, uint64_t records)
{
    uint64_t unread = writer->head - __atomic_load_n(&writer->ring->tail, __ATOMIC_ACQUIRE);
    if (!RARELY(unread > BH_TRACE_RECORDS - records))
        return true;
    writer->ring->dropped = writer->dropped += records;
    return false;
}

INLINE void trace_quickly(const struct partition *partition, uint8_t program, enum bh_event event,
                          uint32_t a, uint64_t b, uint64_t c)
{
    uint8_t core = (uint8_t)arch_core(), id = partition->id;
    struct writer *writer = &writers[core][id];
    struct bh_trace_ring *ring = writer->ring;
    uint64_t head = writer->head;
    if (!make_room(writer, 1))
        return;
    ring->records[head % BH_TRACE_RECORDS] =
        (struct bh_record){arch_now(), (uint8_t)event, core, id, program, a, b, c};
    __atomic_store_n(&ring->head, writer->head = head + 1, __ATOMIC_RELEASE);
}

APART void trace(const struct partition *partition, uint8_t program, enum bh_event event,
                 uint32_t a, uint64_t b, uint64_t c)
{
    trace_quickly(partition, program, event, a, b, c);
}

void trace_line(const struct partition *partition, uint8_t program, const char *text, size_t bytes)
{
    struct __attribute__((packed)) {
        uint32_t a;
        uint64_t b, c;
    } piece;
    /* A line is kept whole or not at all, or its reader would join it to the next. */
    if (!make_room(&writers[arch_core()][partition->id], bytes / sizeof piece + 1))
        return;
    for (size_t at = 0; at <= bytes; at += sizeof piece) {
        memset(&piece, 0, sizeof piece);
        memcpy(&piece, text + at, min(sizeof piece, bytes - at));
        trace(partition, program, BH_EVENT_LOG, piece.a, piece.b, piece.c);
    }
}
