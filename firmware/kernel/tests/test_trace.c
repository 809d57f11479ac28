#include "fixture.h"

static void note(struct task *task, uint64_t count)
{
    for (uint64_t value = 0; value < count; value++)
        CALL(task, NOTE, 7, value);
}

static void drain(unsigned partition)
{
    trace_of(partition)->tail = trace_of(partition)->head;
}

TEST(a_flood_drops_only_its_own_partitions_records)
{
    boot();
    struct task *pilot = start(PILOT);
    drain(LINUX);
    note(linux_task, BH_TRACE_RECORDS + 100);
    note(pilot, 3);
    assert_int_equal(trace_of(LINUX)->dropped, 100);
    assert_int_equal(last_event(LINUX, BH_EVENT_NOTE)->b, BH_TRACE_RECORDS - 1);
    assert_int_equal(trace_of(SAFETY)->dropped, 0);
    assert_int_equal(count_events(SAFETY, BH_EVENT_NOTE), 3);

    drain(LINUX);
    note(linux_task, 2);
    assert_int_equal(count_events(LINUX, BH_EVENT_NOTE), 2);
}

TEST(a_line_is_kept_whole_or_not_at_all)
{
    const char line[] = "twenty bytes exactly"
                        "and twenty more here";
    boot();
    drain(LINUX);
    note(linux_task, BH_TRACE_RECORDS - 2);
    CALL(linux_task, LOG, put(linux_task, line, sizeof line), strlen(line));
    assert_int_equal(count_events(LINUX, BH_EVENT_LOG), 0);
    assert_int_equal(trace_of(LINUX)->dropped, 3);

    trace_of(LINUX)->tail++;
    CALL(linux_task, LOG, put(linux_task, line, sizeof line), strlen(line));
    char pieces[3][20];
    for (unsigned i = 0; i < 3; i++) {
        const uint8_t *record = (const uint8_t *)nth_event(LINUX, BH_EVENT_LOG, i);
        memcpy(pieces[i], record + offsetof(struct bh_record, a), sizeof pieces[i]);
    }
    assert_memory_equal(pieces, line, sizeof line);
}

TEST(the_kernel_does_not_believe_the_counts_in_the_window)
{
    boot();
    struct bh_trace_ring *ring = trace_of(LINUX);
    uint64_t head = ring->head;
    ring->head = ring->dropped = random_word();
    note(linux_task, 1);
    assert_int_equal(ring->head, head + 1);
    ring->tail = head + 5;
    note(linux_task, 1);
    assert_int_equal(ring->dropped, 1);
}

TEST(linux_can_name_only_its_own_processes)
{
    boot();
    const uint8_t claims[] = {VISION, PILOT, PROGRAMS, BH_PROGRAM_LOADER};
    for (size_t i = 0; i < ARRAY_COUNT(claims); i++) {
        kernel_name_linux_caller(linux_task, claims[i]);
        note(linux_task, 1);
        assert_int_equal(last_event(LINUX, BH_EVENT_NOTE)->program, i ? BH_PROGRAM_LINUX : VISION);
    }
    uint64_t rule = linux_page(20);
    assert_int_equal(CALL(linux_task, PROCESS_FIND, put_name(linux_task, "vision"), rule), VISION);
    assert_int_equal(CALL(linux_task, PROCESS_FIND, put_name(linux_task, "pilot"), rule),
                     BH_E_NOT_FOUND);
}
