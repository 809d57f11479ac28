#include "fixture.h"
#include "kernel/core/upcall.h"

enum { ENTRY = BH_PROGRAM_START + 64, AT_WORK = BH_PROGRAM_START + 128, SYNDROME = 0x56000000 };

#define FRAME (SCRATCH + PAGE_BYTES)
#define SECOND_FRAME (FRAME + 512)

static struct task *logger;
static struct thread *first;

static struct bh_trap_frame *frame_at(uint64_t address)
{
    return view(logger, address);
}

/* Out of its handler, at AT_WORK. */
static void set_to_work(struct thread *thread, uint64_t frame)
{
    assert_int_equal(CALL_FROM(thread, SET_HANDLER, ENTRY, frame), BH_OK);
    *frame_at(frame) = (struct bh_trap_frame){.x = {7}, .sp = BH_STACK_END, .pc = AT_WORK};
    assert_true(upcall_resume(thread));
    assert_int_equal(thread->context.entry, AT_WORK);
    *frame_at(frame) = (struct bh_trap_frame){.syndrome = 1, .address = 1};
}

static void boot_logger(void)
{
    table->core_count = 2;
    table->partitions[SAFETY].cores = BIT(0) | BIT(1);
    table->programs[LOGGER].threads = 2;
    table->programs[LOGGER].period_us = table->programs[LOGGER].deadline_us = PERIOD;
    boot();
    logger = start(LOGGER);
    first = logger->thread;
    assert_int_equal(CALL(logger, MAP, FRAME, READ_WRITE), BH_OK);
}

static void assert_upcall(const struct thread *thread, uint64_t frame, uint64_t syndrome,
                          uint64_t address)
{
    assert_int_equal(thread->context.entry, ENTRY);
    assert_true(thread->context.stack == frame && thread->context.argument == frame);
    const struct bh_trap_frame *stored = frame_at(frame);
    assert_true(stored->pc == AT_WORK && stored->sp == BH_STACK_END && stored->x[0] == 7);
    assert_true(stored->syndrome == syndrome && stored->address == address);
}

static void assert_fault_ends_it(struct thread *thread)
{
    kernel_fault(thread, SYNDROME, 0, 0);
    assert_true(logger->ending);
    assert_int_equal(logger->exit_status, BH_E_FAULT);
    assert_int_equal(count_events(SAFETY, BH_EVENT_FAULT), 1);
}

TEST(a_fault_goes_to_the_handler_and_the_thread_goes_on)
{
    boot_logger();
    set_to_work(first, FRAME);
    for (uint64_t address = 2; address < 4; address++) {
        kernel_fault(first, SYNDROME, AT_WORK, address);
        assert_upcall(first, FRAME, SYNDROME, address);
        assert_true(upcall_resume(first));
    }
    assert_ptr_equal(running(), logger);
    assert_int_equal(count_events(SAFETY, BH_EVENT_FAULT), 0);
}

TEST(a_fault_in_the_handler_ends_the_enclave)
{
    boot_logger();
    set_to_work(first, FRAME);
    kernel_fault(first, SYNDROME, AT_WORK, 0);
    assert_fault_ends_it(first);
}

TEST(a_handler_is_for_one_thread_only)
{
    boot_logger();
    set_to_work(first, FRAME);
    struct thread *second = add_thread(logger, BH_INHERIT);
    assert_false(upcall_resume(second));
    assert_fault_ends_it(second);
}

TEST(a_handler_can_be_taken_away)
{
    boot_logger();
    assert_int_equal(CALL(logger, SET_HANDLER, 0, FRAME), BH_OK);
    assert_true(upcall_resume(first));
    assert_fault_ends_it(first);
}

TEST(a_frame_lies_within_one_page_that_the_enclave_can_write)
{
    boot_logger();
    uint64_t last = FRAME + PAGE_BYTES - sizeof(struct bh_trap_frame), sealed = FRAME + PAGE_BYTES;
    assert_int_equal(CALL(logger, MAP, sealed, BH_READ), BH_OK);
    const uint64_t unsound[] = {0, FRAME + 8, last + 16, sealed, sealed + PAGE_BYTES, -PAGE_BYTES};
    for (size_t i = 0; i < ARRAY_COUNT(unsound); i++)
        assert_int_equal(CALL(logger, SET_HANDLER, ENTRY, unsound[i]), BH_E_ADDRESS);
    assert_int_equal(CALL(logger, SET_HANDLER, ENTRY, last), BH_OK);
}

TEST(a_frame_that_has_become_code_is_not_written)
{
    boot_logger();
    set_to_work(first, FRAME);
    assert_int_equal(CALL(logger, PROTECT, FRAME, BH_READ | BH_EXECUTE), BH_OK);
    assert_fault_ends_it(first);
    assert_int_equal(frame_at(FRAME)->pc, 0);
}

TEST(a_frame_that_is_unmapped_is_neither_read_nor_written)
{
    boot_logger();
    set_to_work(first, FRAME);
    assert_int_equal(CALL(logger, UNMAP, FRAME), BH_OK);
    assert_false(upcall_resume(first));
    assert_int_equal(CALL(logger, INTERRUPT, FRAME), BH_OK);
    assert_ptr_equal(running_thread(), first);
    assert_int_equal(first->context.entry, AT_WORK);
    assert_fault_ends_it(first);
}

TEST(only_a_thread_of_the_same_enclave_can_be_interrupted)
{
    boot_logger();
    assert_int_equal(CALL(logger, INTERRUPT, 0), BH_E_NOT_FOUND);
    set_to_work(first, FRAME);
    assert_int_equal(CALL(logger, INTERRUPT, SECOND_FRAME), BH_E_NOT_FOUND);
    assert_int_equal(CALL(start(LOGGER), INTERRUPT, FRAME), BH_E_NOT_FOUND);
    assert_ptr_equal(running_thread(), first);
    assert_int_equal(first->context.entry, AT_WORK);
}

TEST(interruptions_of_a_thread_on_another_core_give_one_kick_and_one_upcall)
{
    boot_logger();
    struct thread *second = add_thread(logger, 1);
    set_to_work(second, SECOND_FRAME);
    host_core = 1;
    assert_ptr_equal(running_thread(), second);
    host_core = 0;
    unsigned kicks = host.kicks[1];
    for (unsigned each = 0; each < 3; each++)
        assert_int_equal(CALL(logger, INTERRUPT, SECOND_FRAME), BH_OK);
    assert_int_equal(host.kicks[1], kicks + 1);
    assert_int_equal(second->context.entry, AT_WORK); /* Only its own core may touch that. */
    host_core = 1;
    assert_ptr_equal(running_thread(), second);
    assert_upcall(second, SECOND_FRAME, 0, 0);
    assert_true(upcall_resume(second));
    assert_int_equal(second->context.entry, AT_WORK);
}

TEST(a_wait_outside_the_handler_ends_and_the_upcall_still_comes)
{
    boot_logger();
    struct thread *second = add_thread(logger, BH_INHERIT);
    CALL_FROM(second, WAIT, 0, 0, NEVER);
    for (int is_late = 0; is_late < 2; is_late++) {
        set_to_work(first, FRAME);
        if (is_late)
            CALL_FROM(second, INTERRUPT, FRAME);
        assert_int_equal(CALL(logger, WAIT, 0, 0, NEVER), BH_E_TIMEOUT);
        if (!is_late)
            CALL_FROM(second, INTERRUPT, FRAME);
        assert_ptr_equal(running_thread(), first);
        assert_upcall(first, FRAME, 0, 0);
    }
}

TEST(in_the_handler_an_interruption_ends_exactly_one_wait)
{
    boot_logger();
    struct thread *second = add_thread(logger, BH_INHERIT);
    assert_int_equal(CALL(logger, SET_HANDLER, ENTRY, FRAME), BH_OK);
    assert_int_equal(CALL_FROM(second, INTERRUPT, FRAME), BH_OK);
    assert_int_equal(CALL(logger, FUTEX_WAIT, FRAME, 0, NEVER), BH_OK);
    assert_int_equal(first->state, THREAD_READY);
    assert_int_equal(CALL_FROM(second, FUTEX_WAKE, FRAME), 0);
    for (unsigned round = 0; round < 2; round++) {
        CALL(logger, WAIT, 0, 0, NEVER);
        assert_int_equal(first->state, THREAD_WAITING);
        assert_int_equal(CALL_FROM(second, INTERRUPT, FRAME), BH_OK);
        assert_int_equal(first->state, THREAD_READY);
        assert_int_equal(first->context.result, BH_E_TIMEOUT);
    }
    frame_at(FRAME)->pc = AT_WORK;
    assert_true(upcall_resume(first));
    assert_int_equal(first->context.entry, AT_WORK);
}

TEST(in_the_handler_an_upcall_is_put_off_until_it_resumes)
{
    boot_logger();
    set_to_work(first, FRAME);
    kernel_fault(first, SYNDROME, AT_WORK, 2);
    assert_int_equal(CALL(logger, INTERRUPT, FRAME), BH_OK);
    assert_ptr_equal(running_thread(), first);
    assert_upcall(first, FRAME, SYNDROME, 2);
    assert_true(upcall_resume(first));
    assert_upcall(first, FRAME, 0, 0);
}

TEST(an_interruption_does_not_release_a_job_early)
{
    boot_logger();
    struct thread *second = add_thread(logger, 1);
    set_to_work(first, FRAME);
    assert_int_equal(CALL(logger, NEXT_PERIOD, 0), BH_OK);
    assert_int_equal(CALL_FROM(second, INTERRUPT, FRAME), BH_OK);
    run_until_running(logger);
    assert_int_equal(host.now_ticks, PERIOD);
    assert_upcall(first, FRAME, 0, 0);
}

TEST(a_handler_does_not_keep_an_ending_enclave_alive)
{
    boot_logger();
    struct thread *second = add_thread(logger, BH_INHERIT);
    set_to_work(second, SECOND_FRAME);
    assert_int_equal(CALL(logger, INTERRUPT, SECOND_FRAME), BH_OK);
    assert_int_equal(CALL(logger, EXIT, 0), BH_OK);
    unsigned retired = host.retired_contexts;
    assert_ptr_equal(running(), linux_task);
    assert_int_equal(host.retired_contexts, retired + 2);
}
