/* The four rings in the portal. Linux's indices only say how much there is, within bounds. */
#include "lib/io/io.h"

/* Closes in flight, which must leave the rings room for every operation. */
enum { MOST_ASIDE = 16 };

_Static_assert(sizeof(struct bh_uring_header) <=
                   (size_t)(BH_PROXY_SUBMISSION_PAGE - BH_PROXY_RING_PAGE) * BH_PAGE_BYTES,
               "the completions fit their pages");

struct outgoing {
    uint32_t head, tail; /* the head as last read */
};

static struct rings {
    struct outgoing submissions, calls;
    uint32_t completion_head, answer_head;
    uint32_t aside;
    uint16_t unwanted_words; /* a bit for each word below that is not zero */
    uint64_t unwanted[BH_PROXY_DESCRIPTORS / 64];
} rings;

static struct bh_uring_header *header(void)
{
    return io_page(BH_PROXY_RING_PAGE);
}

void io_rings_reset(void)
{
    rings = (struct rings){0};
}

void io_ring_bell(void)
{
    io.counts.bells++;
    io_port_call(BH_CALL_PORTAL_RING, io.handle, false);
}

static bool has_room(struct outgoing *ring, const uint32_t *shared_head)
{
    if (ring->tail - ring->head < BH_PROXY_ENTRIES)
        return true;
    uint32_t head = LOAD(*shared_head);
    if (ring->tail - head > BH_PROXY_ENTRIES)
        io.counts.lies++;
    else
        ring->head = head;
    return ring->tail - ring->head < BH_PROXY_ENTRIES;
}

/* The fences pair with Linux's: either it sees the entry, or this sees that it sleeps. */
bool io_push_submission(const struct bh_uring_submission *submission)
{
    if (!has_room(&rings.submissions, &header()->submission_head))
        return false;
    struct bh_uring_submission *entries = io_page(BH_PROXY_SUBMISSION_PAGE);
    entries[rings.submissions.tail++ % BH_PROXY_ENTRIES] = *submission;
    STORE(header()->submission_tail, rings.submissions.tail);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (LOAD(header()->submission_flags) & BH_URING_NEED_WAKEUP)
        io_ring_bell();
    return true;
}

bool io_push_call(const struct bh_proxy_call *call)
{
    if (!has_room(&rings.calls, &io_control()->call_head))
        return false;
    struct bh_proxy_call *entries = io_page(BH_PROXY_CALL_PAGE);
    entries[rings.calls.tail++ % BH_PROXY_ENTRIES] = *call;
    STORE(io_control()->call_tail, rings.calls.tail);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!LOAD(io_control()->is_listening))
        io_ring_bell();
    return true;
}

static bool push_aside(struct bh_uring_submission submission)
{
    submission.tag = BH_PROXY_TAG_ASIDE;
    bool pushed = io_push_submission(&submission);
    rings.aside += pushed;
    return pushed;
}

bool io_push_cancellation(uint64_t tag, bool of_call)
{
    if (of_call)
        return io_push_call(&(struct bh_proxy_call){.number = BH_PROXY_CANCEL, .arguments = {tag}});
    return push_aside(
        (struct bh_uring_submission){.opcode = IORING_OP_ASYNC_CANCEL, .address = tag});
}

static void close_unwanted(void)
{
    while (rings.unwanted_words && rings.aside < MOST_ASIDE) {
        int word = __builtin_ctz(rings.unwanted_words);
        int descriptor = word * 64 + __builtin_ctzll(rings.unwanted[word]);
        if (!push_aside(
                (struct bh_uring_submission){.opcode = IORING_OP_CLOSE, .descriptor = descriptor}))
            return;
        rings.unwanted[word] &= rings.unwanted[word] - 1;
        if (!rings.unwanted[word])
            rings.unwanted_words &= (uint16_t)(rings.unwanted_words - 1);
    }
}

void io_discard_descriptor(int descriptor)
{
    if (io.state != BH_IO_CONNECTED)
        return;
    rings.unwanted[descriptor / 64] |= UINT64_C(1) << descriptor % 64;
    rings.unwanted_words |= (uint16_t)(1U << descriptor / 64);
    close_unwanted();
}

static uint32_t count_to_take(uint32_t head, const uint32_t *shared_tail, uint32_t entries)
{
    uint32_t waiting = LOAD(*shared_tail) - head;
    if (waiting > entries) {
        io.counts.lies++;
        return 0;
    }
    return waiting < IO_BATCH ? waiting : IO_BATCH;
}

static void take_from_io_uring(void)
{
    uint32_t head = rings.completion_head;
    uint32_t count = count_to_take(head, &header()->completion_tail, BH_PROXY_COMPLETIONS);
    if (!count)
        return;
    for (; count; count--) {
        const volatile struct bh_uring_completion *entry =
            &header()->completions[head++ % BH_PROXY_COMPLETIONS];
        uint64_t tag = entry->tag;
        if (tag == BH_PROXY_TAG_ASIDE && rings.aside) {
            rings.aside--;
            io_allow_wakes(1);
        } else {
            io_complete(tag, entry->result, false, entry->flags & BH_URING_MORE);
        }
    }
    STORE(rings.completion_head, head);
    STORE(header()->completion_head, head);
    close_unwanted();
}

static void note_signal(int64_t signal)
{
    if (!io.options.takes_signals || signal < 1 || signal > BH_PROXY_SIGNALS) {
        io.counts.stale++;
        return;
    }
    io.counts.signals++;
    __atomic_fetch_or(&io.signals, UINT64_C(1) << (signal - 1), __ATOMIC_RELEASE);
    io_charge_wake();
    io_announce();
}

static void take_answers(void)
{
    uint32_t head = rings.answer_head;
    uint32_t count = count_to_take(head, &io_control()->answer_tail, BH_PROXY_ENTRIES);
    if (!count)
        return;
    const volatile struct bh_proxy_answer *entries = io_page(BH_PROXY_ANSWER_PAGE);
    for (; count; count--, head++) {
        uint64_t tag = entries[head % BH_PROXY_ENTRIES].tag;
        int64_t result = entries[head % BH_PROXY_ENTRIES].result;
        if (tag == BH_PROXY_TAG_SIGNAL)
            note_signal(result);
        else
            io_complete(tag, result, true, false);
    }
    STORE(rings.answer_head, head);
    STORE(io_control()->answer_head, head);
}

void io_take_completions(void)
{
    take_from_io_uring();
    /* Even if nothing was taken: Linux raises the flag some time after it found the ring full. */
    if (LOAD(header()->submission_flags) & BH_URING_OVERFLOW)
        io_ring_bell();
    take_answers();
}

bool io_has_completions(void)
{
    return LOAD(header()->completion_tail) != LOAD(rings.completion_head) ||
           LOAD(io_control()->answer_tail) != LOAD(rings.answer_head);
}

void io_want_wake(bool wants)
{
    STORE(header()->completion_flags, wants ? 0 : BH_URING_NO_WAKE);
    if (wants)
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
