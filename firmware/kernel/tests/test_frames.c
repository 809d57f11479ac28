#include "fixture.h"

enum { LINK = BH_PROGRAM_START + 64, RETURN = BH_PROGRAM_START + 128, RECORD_BYTES = 16 };

#define STACK (SCRATCH + PAGE_BYTES)

static struct task *logger;

static void set_record(uint64_t place, uint64_t next, uint64_t link)
{
    memcpy(view(logger, place), (uint64_t[]){next, link}, RECORD_BYTES);
}

static void boot_with_chain(uint64_t records)
{
    boot();
    logger = start(LOGGER);
    assert_int_equal(CALL(logger, MAP, STACK, READ_WRITE), BH_OK);
    for (uint64_t i = 0, place = STACK; i < records; i++, place += RECORD_BYTES)
        set_record(place, i + 1 < records ? place + RECORD_BYTES : 0, RETURN + 4 * i);
}

static unsigned frames_from(uint64_t frame)
{
    struct arch_context *context = &logger->thread->context;
    context->frame = frame;
    context->link = LINK;
    context->stack = STACK;
    kernel_fault(logger->thread, 0, 0, 0);
    assert_true(logger->ending);
    return count_events(SAFETY, BH_EVENT_FRAME);
}

TEST(a_fault_is_followed_by_the_link_register_and_each_return_address)
{
    boot_with_chain(3);
    assert_int_equal(frames_from(STACK), 4);
    const struct bh_record *first = nth_event(SAFETY, BH_EVENT_FRAME, 0);
    assert_true(first->program == LOGGER && first->a == 0 && first->b == LINK && first->c == STACK);
    for (uint64_t i = 0; i < 3; i++) {
        const struct bh_record *frame = nth_event(SAFETY, BH_EVENT_FRAME, (unsigned)i + 1);
        assert_true(frame->a == i + 1 && frame->b == RETURN + 4 * i);
        assert_int_equal(frame->c, STACK + i * RECORD_BYTES);
    }
}

TEST(a_long_chain_of_frames_is_cut)
{
    boot_with_chain(PAGE_BYTES / RECORD_BYTES);
    assert_int_equal(frames_from(STACK), BH_TRACE_FRAMES);
}

TEST(a_chain_of_frames_that_loops_is_followed_once)
{
    boot_with_chain(2);
    set_record(STACK + RECORD_BYTES, STACK + RECORD_BYTES, RETURN);
    assert_int_equal(frames_from(STACK), 3);
}

TEST(a_frame_record_that_would_cross_the_end_of_a_page_is_not_read)
{
    boot_with_chain(0);
    assert_int_equal(frames_from(STACK + PAGE_BYTES - sizeof(uint64_t)), 1);
}

TEST(a_frame_pointer_into_the_kernel_is_not_followed)
{
    boot_with_chain(3);
    assert_int_equal(frames_from((uint64_t)view(logger, STACK)), 1);
}

TEST(a_word_that_is_no_address_in_the_program_stays_out_of_the_trace)
{
    boot_with_chain(0);
    set_record(STACK, 0x5ec2e75ec2e70, 0x5ec2e75ec2e74);
    assert_int_equal(frames_from(STACK), 2);
    const struct bh_record *frame = last_event(SAFETY, BH_EVENT_FRAME);
    assert_true(frame->b == BH_PROGRAM_END && frame->c == STACK);
}
