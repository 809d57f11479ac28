#include "fixture.h"
#include "kernel/core/directory.h"
#include "kernel/core/topic.h"
#include "lib/ring/ring.h"

enum { LINUX_RINGS_PAGE = 20 };

/* One task's side of a topic. Each of the fixture's rings fits a page. */
struct side {
    struct task *task;
    int handle;
    uint64_t address;
    struct ring local, incoming;
    struct ring_reader reader;
};

static int open_handle(struct task *task, const char *name, uint64_t role, uint64_t info)
{
    return CALL(task, TOPIC_OPEN, put_name(task, name), role, info);
}

static struct side open_side(struct task *task, const char *name, enum bh_role role)
{
    struct bh_topic_info info = {0};
    uint64_t info_address = put(task, &info, sizeof info);
    struct side side = {.task = task, .handle = open_handle(task, name, role, info_address)};
    assert_true(side.handle >= 0);
    memcpy(&info, view(task, info_address), sizeof info);
    if (task == linux_task) {
        uint64_t page = LINUX_RINGS_PAGE + info.topic;
        side.address = linux_page(page);
        assert_int_equal(CALL(task, TOPIC_ATTACH, side.handle, share_pages(page, 1)), BH_OK);
    } else {
        side.address = BH_RINGS_START + info.topic * PAGE_BYTES;
        assert_int_equal(CALL(task, TOPIC_MAP, side.handle, 0, side.address), BH_OK);
    }
    void *memory = view(task, side.address);
    if (info.local_pages)
        ring_attach(&side.local, memory,
                    (struct ring_shape){info.local_slots, info.local_spares, info.message_bytes});
    else
        ring_attach(&side.incoming, memory,
                    (struct ring_shape){info.incoming_slots, 1, info.message_bytes});
    return side;
}

/* The envelope lies about the time and the sender. */
static void write_value(const struct side *side, uint64_t value)
{
    struct bh_envelope forged = {.sent_ticks = 999999, .bytes = sizeof value, .sender = 7};
    assert_int_equal(ring_publish(&side->local, &forged, &value), BH_OK);
}

static int send_value(const struct side *side, uint64_t value)
{
    write_value(side, value);
    return CALL(side->task, TOPIC_SYNC, side->handle);
}

static struct bh_envelope assert_receives(struct side *side, uint64_t expected)
{
    struct bh_envelope envelope;
    uint64_t value = 0;
    assert_int_equal(ring_read(&side->incoming, &side->reader, &envelope, &value, sizeof value),
                     sizeof value);
    assert_int_equal(value, expected);
    return envelope;
}

static void assert_nothing_came(const struct side *side)
{
    assert_false(ring_has_unread(&side->incoming, &side->reader));
}

TEST(the_firewall_allows_each_partition_only_its_roles)
{
    boot();
    struct task *tasks[PARTITIONS] = {start(PILOT), start(SURVEY), linux_task};
    const unsigned allowed[TOPICS][PARTITIONS] = {
        [POSE] = {BH_PUBLISHER, BH_SUBSCRIBER, BH_SUBSCRIBER},
        [GOALS] = {BH_SUBSCRIBER, BH_PUBLISHER, BH_PUBLISHER},
        [INNER] = {BH_PUBLISHER | BH_SUBSCRIBER},
    };
    for (unsigned id = 0; id < PARTITIONS; id++) {
        uint64_t info = id == LINUX ? linux_page(LINUX_RINGS_PAGE) : SCRATCH + 1024;
        for (unsigned topic = 0; topic < TOPICS; topic++) {
            for (unsigned role = BH_PUBLISHER; role <= BH_SUBSCRIBER; role++) {
                int result = open_handle(tasks[id], table->topics[topic].name, role, info);
                assert_true(allowed[topic][id] & role ? result >= 0 : result == BH_E_DENIED);
            }
        }
        assert_int_equal(open_handle(tasks[id], "unlisted", BH_SUBSCRIBER, info), BH_E_DENIED);
        assert_int_equal(last_event(id, BH_EVENT_DENIED)->a, BH_CALL_TOPIC_OPEN);
        assert_int_equal(open_handle(tasks[id], "pose", 3, info), BH_E_INVALID);
    }
}

TEST(the_kernel_stamps_the_true_sender_and_time)
{
    boot();
    struct side pilot = open_side(start(PILOT), "goals", BH_SUBSCRIBER);
    struct side senders[] = {open_side(start(SURVEY), "goals", BH_PUBLISHER),
                             open_side(linux_task, "goals", BH_PUBLISHER)};
    for (unsigned i = 0; i < 2; i++) {
        host.now_ticks += 123;
        assert_int_equal(send_value(&senders[i], 40 + i), 0);
        struct bh_envelope envelope = assert_receives(&pilot, 40 + i);
        assert_int_equal(envelope.sender, MISSION + i);
        assert_int_equal(envelope.sent_ticks, host.now_ticks);
        assert_int_equal(last_event(MISSION + i, BH_EVENT_MESSAGE)->a, GOALS);
    }
}

TEST(a_subscriber_can_only_read)
{
    boot();
    struct task *task = start(PILOT);
    struct side pilot = open_side(task, "goals", BH_SUBSCRIBER);
    assert_null(space_resolve(task->space, (user_addr){pilot.address}, BH_WRITE));
    assert_int_equal(open_handle(task, "goals", BH_SUBSCRIBER, pilot.address), BH_E_ADDRESS);
    assert_int_equal(CALL(task, TOPIC_SYNC, pilot.handle), BH_E_DENIED);
    assert_int_equal(CALL(task, TOPIC_MAP, pilot.handle, 1, BH_STACK_START), BH_E_INVALID);
}

TEST(a_publisher_cannot_see_what_others_publish)
{
    boot();
    struct side survey = open_side(start(SURVEY), "goals", BH_PUBLISHER);
    struct side vision = open_side(linux_task, "goals", BH_PUBLISHER);
    assert_int_equal(CALL(survey.task, TOPIC_MAP, survey.handle, 1, BH_STACK_START), BH_E_INVALID);
    struct bh_ring_header *after = view(linux_task, vision.address + PAGE_BYTES);
    send_value(&survey, 1);
    run_until(PERIOD);
    assert_int_equal(vision.local.header->head + after->head, 0);
}

TEST(a_flood_is_cut_to_its_burst_and_then_its_rate)
{
    boot();
    struct side pilot = open_side(start(PILOT), "goals", BH_SUBSCRIBER);
    struct side flooder = open_side(linux_task, "goals", BH_PUBLISHER);
    host.now_ticks = 100 * PERIOD; /* a long silence earns no more than the burst */
    for (unsigned tick = 0; tick <= 10 * INTERVAL; tick++, host.now_ticks++) {
        bool passes = tick < BURST || tick % INTERVAL == 0;
        assert_int_equal(send_value(&flooder, tick), passes ? 0 : BH_E_RATE);
        if (passes)
            assert_receives(&pilot, tick);
        assert_nothing_came(&pilot);
    }
    struct side survey = open_side(start(SURVEY), "goals", BH_PUBLISHER);
    assert_int_equal(send_value(&survey, 1), 0);
    assert_receives(&pilot, 1);
}

TEST(one_call_passes_one_message)
{
    boot();
    struct side pilot = open_side(start(PILOT), "pose", BH_PUBLISHER);
    struct side survey = open_side(start(SURVEY), "pose", BH_SUBSCRIBER);
    write_value(&pilot, 1);
    assert_int_equal(send_value(&pilot, 2), 1);
    assert_receives(&survey, 1);
    assert_nothing_came(&survey);
    assert_int_equal(CALL(pilot.task, TOPIC_SYNC, pilot.handle), 0);
    assert_receives(&survey, 2);
}

TEST(only_a_message_that_passes_wakes_a_subscriber)
{
    table->topics[GOALS].publishers[LINUX].burst = 1;
    boot();
    struct side pilot = open_side(start(PILOT), "goals", BH_SUBSCRIBER);
    struct side vision = open_side(linux_task, "goals", BH_PUBLISHER);
    CALL(pilot.task, WAIT, pilot.handle, 1, NEVER);
    CALL(linux_task, TOPIC_SYNC, vision.handle);
    assert_ptr_equal(running(), linux_task);
    send_value(&vision, 1);
    assert_ptr_equal(running(), pilot.task);

    while (CALL(pilot.task, WAIT, pilot.handle, 1, NEVER) == BH_OK)
        ;
    assert_int_equal(send_value(&vision, 2), BH_E_RATE);
    assert_ptr_equal(running(), linux_task);
}

TEST(within_a_partition_there_is_one_ring_and_no_rate)
{
    boot();
    struct side pilot = open_side(start(PILOT), "inner", BH_SUBSCRIBER);
    struct side logger = open_side(start(LOGGER), "inner", BH_PUBLISHER);
    assert_ptr_equal(pilot.local.header, logger.local.header);
    CALL(pilot.task, WAIT, pilot.handle, 1, NEVER);
    assert_ptr_equal(running(), logger.task);
    for (unsigned i = 0; i < 10 * BURST; i++)
        assert_int_equal(send_value(&logger, i), 0);
    assert_ptr_equal(running(), pilot.task);
}

TEST(messages_cross_when_every_quota_is_spent)
{
    boot();
    struct side pilot = open_side(start(PILOT), "pose", BH_PUBLISHER);
    struct side survey = open_side(start(SURVEY), "pose", BH_SUBSCRIBER);
    for (unsigned id = 0; id < PARTITIONS; id++)
        leave_pages(id, 0);
    assert_int_equal(send_value(&pilot, 5), 0);
    assert_receives(&survey, 5);
}

TEST(linuxs_copy_is_filled_in_its_own_turn_and_it_is_rung_only_on_request)
{
    boot();
    struct side pilot = open_side(start(PILOT), "pose", BH_PUBLISHER);
    send_value(&pilot, 1);
    struct side vision = open_side(linux_task, "pose", BH_SUBSCRIBER);
    run_until(PERIOD);
    unsigned doorbells = host.doorbells;
    send_value(&pilot, 2);
    assert_ptr_equal(running(), pilot.task);
    assert_nothing_came(&vision);
    run_until_running(linux_task);
    assert_int_equal(assert_receives(&vision, 2).sender, SAFETY);
    assert_nothing_came(&vision);
    assert_int_equal(host.doorbells, doorbells);

    vision.incoming.header->sleepers = 1;
    send_value(&pilot, 3);
    run_until_running(linux_task);
    assert_receives(&vision, 3);
    assert_int_equal(host.doorbells, doorbells + 1);
}

/* Each delivery counts as a quarter of the head start. */
static struct side flood_linux(void)
{
    table->topics[POSE].publishers[SAFETY].burst = SLOTS;
    boot();
    struct side pilot = open_side(start(PILOT), "pose", BH_PUBLISHER);
    struct side vision = open_side(linux_task, "pose", BH_SUBSCRIBER);
    for (unsigned value = 0; value < SLOTS; value++)
        assert_int_equal(send_value(&pilot, value), 0);
    CALL(pilot.task, WAIT, 0, 0, NEVER);
    host_board.preemption_ticks = MS / 8;
    return vision;
}

TEST(deliveries_leave_half_of_linuxs_time_to_linux_and_lose_nothing)
{
    struct side vision = flood_linux();
    assert_ptr_equal(running(), linux_task);
    assert_int_equal(vision.incoming.header->head, 5);
    run_until(host.now_ticks + SLOTS * MS / 4);
    for (unsigned value = 0; value < SLOTS; value++)
        assert_receives(&vision, value);
}

TEST(deliveries_do_not_wait_for_a_linux_that_sleeps)
{
    struct side vision = flood_linux();
    linux_sleeps();
    run_until(host.now_ticks + MS / 4);
    assert_null(running());
    assert_int_equal(vision.incoming.header->head, SLOTS);
}

TEST(a_linux_that_has_powered_off_gets_no_deliveries)
{
    struct side vision = flood_linux();
    thread_halt(linux_task->thread);
    assert_null(running());
    assert_nothing_came(&vision);
}

TEST(memory_that_linux_has_taken_back_gets_no_message_that_was_on_its_way)
{
    boot();
    struct side pilot = open_side(start(PILOT), "pose", BH_PUBLISHER);
    struct side vision = open_side(linux_task, "pose", BH_SUBSCRIBER);
    send_value(&pilot, 1);
    topic_detach(directory_linux_port(POSE));
    run_until_running(linux_task);
    assert_nothing_came(&vision);
}

TEST(linuxs_copy_holds_a_ring_of_messages_lap_after_lap)
{
    boot();
    struct side pilot = open_side(start(PILOT), "pose", BH_PUBLISHER);
    struct side vision = open_side(linux_task, "pose", BH_SUBSCRIBER);
    for (uint32_t first = 0; first < 12 * SLOTS; first += SLOTS) {
        for (uint32_t value = first; value < first + SLOTS; value++) {
            run_until(host.now_ticks + INTERVAL);
            send_value(&pilot, value);
        }
        run_until_running(linux_task);
        for (uint32_t value = first; value < first + SLOTS; value++)
            assert_receives(&vision, value);
        assert_nothing_came(&vision);
    }
}

TEST(attached_memory_must_hold_the_rings_and_stays_held)
{
    table->topics[POSE].message_bytes = 512; /* two pages */
    boot();
    int handle = open_handle(linux_task, "pose", BH_SUBSCRIBER, linux_page(LINUX_RINGS_PAGE));
    int small = share_pages(30, 1), first = share_pages(31, 2), second = share_pages(33, 2);
    assert_int_equal(CALL(linux_task, TOPIC_ATTACH, handle, second + 1), BH_E_INVALID);
    assert_int_equal(CALL(linux_task, TOPIC_ATTACH, handle, small), BH_E_SIZE);
    assert_int_equal(CALL(linux_task, UNSHARE, small), BH_OK);
    assert_int_equal(CALL(linux_task, TOPIC_ATTACH, handle, first), BH_OK);
    assert_int_equal(CALL(linux_task, UNSHARE, first), BH_E_BUSY);
    assert_int_equal(CALL(linux_task, TOPIC_ATTACH, handle, second), BH_OK);
    assert_int_equal(CALL(linux_task, UNSHARE, first), BH_OK);
}

static void corrupt(const struct side *side)
{
    uint8_t *ring = view(linux_task, side->address);
    if (random_below(8) == 0)
        memset(ring, 0, PAGE_BYTES);
    ring[random_below(1024)] = random_word();
}

TEST(junk_in_linuxs_rings_harms_no_other_partitions_messages)
{
    boot();
    struct side pilot = open_side(start(PILOT), "goals", BH_SUBSCRIBER);
    struct side pose = open_side(pilot.task, "pose", BH_PUBLISHER);
    struct side survey = open_side(start(SURVEY), "goals", BH_PUBLISHER);
    struct side out = open_side(linux_task, "goals", BH_PUBLISHER);
    struct side in = open_side(linux_task, "pose", BH_SUBSCRIBER);
    uint8_t payload[MESSAGE_BYTES] = {0};
    unsigned passed = 0;
    for (unsigned round = 0; round < 5000; round++, host.now_ticks += INTERVAL) {
        if (round % 16 == 0) {
            memset(view(linux_task, out.address), 0, PAGE_BYTES);
            CALL(linux_task, CLOSE, out.handle);
            out = open_side(linux_task, "goals", BH_PUBLISHER);
        }
        struct bh_envelope envelope = {.bytes = random_below(MESSAGE_BYTES)};
        ring_publish(&out.local, &envelope, payload);
        corrupt(&out);
        corrupt(&in);
        assert_int_equal(send_value(&pose, round), 0);
        run_until_running(linux_task);
        CALL(linux_task, TOPIC_SYNC, out.handle);
        if (ring_read(&pilot.incoming, &pilot.reader, &envelope, payload, sizeof payload) >= 0) {
            assert_int_equal(envelope.sender, LINUX);
            passed++;
        }
        assert_int_equal(send_value(&survey, round), 0);
        assert_int_equal(assert_receives(&pilot, round).sender, MISSION);
    }
    assert_true(passed > 500);
}
