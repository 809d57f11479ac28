#include "fixture.h"
#include "kernel/core/share.h"
#include "lib/ring/ring.h"

typedef unsigned __int128 call_set;

#define ONLY(call) ((call_set)1 << BH_CALL_##call)

/* With no tenancy in the rules, these are denied to all. */
#define OF_TENANCY                                                                                 \
    (ONLY(FREEZE) | ONLY(TENANT_LOAD) | ONLY(TENANT_INTERRUPT) | ONLY(TENANT_UNLOAD) |             \
     ONLY(GUEST_MAP) | ONLY(GUEST_UNMAP) | ONLY(GUEST_GIVE) | ONLY(GUEST_DESTROY))

/* Written apart from the kernel's table, so that a new right has to be granted twice. */
static call_set rights_of(enum task_kind kind)
{
    call_set memory = ONLY(EXIT) | ONLY(MAP) | ONLY(UNMAP);
    call_set client = ONLY(CLOSE) | ONLY(TOPIC_OPEN) | ONLY(TOPIC_SYNC) | ONLY(TOPIC_RECEIVED) |
                      ONLY(DEVICE_OPEN) | ONLY(DEVICE_PUSH) | ONLY(DEVICE_POP) |
                      ONLY(DEVICE_PENDING) | ONLY(DEVICE_CONTROL) | ONLY(START_RESULT) | ONLY(LOG) |
                      ONLY(NOTE);
    if (kind == TASK_LOADER)
        return ONLY(NULL) | memory | ONLY(LOAD_READ) | ONLY(LOAD_KEY) | ONLY(LOAD_ADMIT) |
               ONLY(LOAD_GIVE) | ONLY(LOAD_FINISH) | ONLY(LOAD_MAP_CODE) | ONLY(LOAD_SEED) |
               ONLY(LOAD_CLONE);
    if (kind == TASK_ENCLAVE)
        return ONLY(NULL) | memory | client | ONLY(NEXT_PERIOD) | ONLY(WAIT) | ONLY(TOPIC_MAP) |
               ONLY(START_STORED) | ONLY(YIELD) | ONLY(PROTECT) | ONLY(MOVE) | ONLY(THREAD_START) |
               ONLY(THREAD_EXIT) | ONLY(FUTEX_WAIT) | ONLY(FUTEX_WAKE) | ONLY(SET_HANDLER) |
               ONLY(INTERRUPT) | ONLY(PORTAL_OPEN) | ONLY(PORTAL_GROW) | ONLY(PORTAL_LENT) |
               ONLY(PORTAL_RING);
    return ONLY(NULL) | client | ONLY(TOPIC_ATTACH) | ONLY(SHARE) | ONLY(UNSHARE) |
           ONLY(START_SHARED) | ONLY(PROCESS_FIND) | ONLY(PROCESS_DONE) | ONLY(TOPIC_LIST) |
           ONLY(PORTAL_NEWS) | ONLY(PORTAL_INFO) | ONLY(PORTAL_LEND) | ONLY(PORTAL_WAKE);
}

TEST(each_kind_of_caller_has_only_its_own_calls)
{
    const uint64_t junk[4] = {NEVER, NEVER, NEVER, NEVER};
    table->programs[SURVEY].shared_pages = 1;
    boot();
    struct task *survey = start(SURVEY);
    struct task *callers[] = {survey, linux_begins_load(), linux_task};
    for (size_t i = 0; i < ARRAY_COUNT(callers); i++) {
        unsigned partition = callers[i]->partition->id;
        for (unsigned number = BH_CALL_COUNT; number-- > 0;) {
            bool denied = make_call(callers[i], number, junk) == BH_E_DENIED;
            assert_int_equal(denied, !(rights_of(callers[i]->kind) >> number & 1));
            if (denied)
                assert_int_equal(last_event(partition, BH_EVENT_DENIED)->a, number);
        }
        assert_int_equal(make_call(callers[i], BH_CALL_COUNT, junk), BH_E_INVALID);
        assert_int_equal(make_call(callers[i], BIT(32), junk), BH_E_INVALID);
    }
}

TEST(only_a_partition_with_the_right_can_power_off)
{
    boot();
    assert_int_equal(CALL(linux_task, SHUTDOWN, 0), BH_E_DENIED);
    assert_int_equal(last_event(LINUX, BH_EVENT_POWER)->a, false);
    struct task *pilot = start(PILOT);
    assert_stops(CALL(pilot, SHUTDOWN, 0), "power off");
    assert_int_equal(last_event(SAFETY, BH_EVENT_POWER)->a, true);
}

TEST(handles_are_private_typed_and_limited)
{
    boot();
    struct task *pilot = start(PILOT), *logger = start(LOGGER);
    uint64_t name = put_name(pilot, "autopilot");
    for (int number = 0; number < BH_MAX_HANDLES; number++)
        assert_int_equal(CALL(pilot, DEVICE_OPEN, name), number);
    assert_int_equal(CALL(pilot, DEVICE_OPEN, name), BH_E_LIMIT);
    assert_int_equal(CALL(logger, DEVICE_PENDING, 5), BH_E_INVALID);
    assert_int_equal(CALL(pilot, TOPIC_SYNC, 5), BH_E_INVALID);
    assert_int_equal(CALL(pilot, DEVICE_PENDING, BIT(32) + 5), BH_E_INVALID);
    assert_int_equal(CALL(pilot, WAIT, 0, BH_MAX_WAIT + 1, 0), BH_E_INVALID);
    assert_int_equal(CALL(pilot, CLOSE, 5), BH_OK);
    assert_int_equal(CALL(pilot, WAIT, 5 << 8, 2, 0), BH_E_INVALID);
    assert_int_equal(CALL(pilot, DEVICE_OPEN, name), 5);
}

TEST(calls_that_find_no_memory_at_all_fail_cleanly)
{
    boot();
    struct task *survey = start(SURVEY);
    void *small = slab_alloc(&linux_partition()->account, 1);
    for (unsigned id = MISSION; id <= LINUX; id++)
        for (size_t bytes = SLAB_MAX_BYTES; bytes; bytes--)
            while (slab_alloc(&partitions[id].account, bytes))
                ;
    assert_int_equal(
        CALL(survey, TOPIC_OPEN, put_name(survey, "pose"), BH_SUBSCRIBER, SCRATCH + 64),
        BH_E_QUOTA);
    assert_int_equal(CALL(survey, START_STORED, put_name(survey, "pilot")), BH_E_QUOTA);
    assert_null(space_create(&partitions[MISSION].account));

    slab_free(small); /* room for the load, but not for its loader */
    assert_int_equal(CALL(linux_task, START_SHARED, image_share, IMAGE_BYTES), BH_E_QUOTA);
    assert_ptr_equal(slab_alloc(&linux_partition()->account, 1), small);
    assert_int_equal(CALL(linux_task, UNSHARE, image_share), BH_OK);
}

static uint64_t random_name(struct task *task)
{
    static const char *const names[] = {"pose",   "goals",  "inner",   "autopilot", "shell",
                                        "logger", "survey", "mission", "safety",    "vision",
                                        "log-a",  "log-b",  "log-ab",  "card"};
    return put_name(task, names[random_below(ARRAY_COUNT(names))]);
}

enum kind {
    SMALL,
    ADDRESS,
    NAME,
    EXTENT,
    GRANT,
    REQUEST,
    TICKET,
    CONTROL,
    IN_CARD,
    NEAR_EDGE,
    PAGES,
    ANY,
    KINDS
};

/* What the calls expect, so that half of the time they get past their first checks. */
static const enum kind expected[BH_CALL_COUNT + 1][3] = {
    [BH_CALL_MAP] = {ADDRESS},
    [BH_CALL_UNMAP] = {ADDRESS},
    [BH_CALL_TOPIC_OPEN] = {NAME, SMALL, ADDRESS},
    [BH_CALL_TOPIC_MAP] = {SMALL, SMALL, ADDRESS},
    [BH_CALL_DEVICE_OPEN] = {NAME},
    [BH_CALL_DEVICE_PUSH] = {SMALL, ADDRESS},
    [BH_CALL_DEVICE_POP] = {SMALL, ADDRESS},
    [BH_CALL_SHARE] = {EXTENT},
    [BH_CALL_START_STORED] = {NAME, GRANT},
    [BH_CALL_LOAD_READ] = {SMALL, ADDRESS},
    [BH_CALL_LOAD_ADMIT] = {NAME, NAME},
    [BH_CALL_LOAD_GIVE] = {ADDRESS, ADDRESS},
    [BH_CALL_LOAD_MAP_CODE] = {PAGES},
    [BH_CALL_PROTECT] = {ADDRESS},
    [BH_CALL_MOVE] = {ADDRESS, ADDRESS},
    [BH_CALL_THREAD_START] = {REQUEST},
    [BH_CALL_FUTEX_WAIT] = {ADDRESS},
    [BH_CALL_FUTEX_WAKE] = {ADDRESS},
    [BH_CALL_DEVICE_CONTROL] = {SMALL, CONTROL},
    [BH_CALL_LOAD_SEED] = {ADDRESS},
    [BH_CALL_TOPIC_LIST] = {SMALL, ADDRESS},
    [BH_CALL_SET_HANDLER] = {ADDRESS, ADDRESS},
    [BH_CALL_INTERRUPT] = {ADDRESS},
    [BH_CALL_PORTAL_NEWS] = {ADDRESS},
    [BH_CALL_PORTAL_INFO] = {SMALL, ADDRESS},
    [BH_CALL_PORTAL_LEND] = {TICKET, ADDRESS},
    [BH_CALL_PORTAL_WAKE] = {TICKET},
};

static uint64_t random_argument(struct task *task, enum kind kind)
{
    bool is_linux = task == linux_task;
    if (!is_linux)
        space_map_new(task->space, (user_addr){SCRATCH}, READ_WRITE);
    bool can_put = is_linux || space_resolve(task->space, (user_addr){SCRATCH}, BH_WRITE);
    uint64_t page = is_linux ? linux_page(random_below(LINUX_PAGES + 1))
                             : SCRATCH + random_below(8) * PAGE_BYTES;
    switch (kind) {
    case SMALL:
        return random_below(4);
    case ADDRESS:
        return page;
    case NAME:
        return can_put ? random_name(task) : 0;
    case EXTENT:
        return can_put
                   ? put(task, &(struct bh_extent){page, random_below(4)}, sizeof(struct bh_extent))
                   : 0;
    case GRANT: {
        struct bh_grant terms = {random_below(MS), random_below(16), random_below(2)};
        return can_put && random_below(2) ? put(task, &terms, sizeof terms) : 0;
    }
    case REQUEST: {
        struct bh_thread_request request = {.words = page, .priority = BH_INHERIT};
        return can_put ? put(task, &request, sizeof request) : 0;
    }
    case TICKET:
        return latest_ticket(random_below(4));
    case CONTROL:
        return random_below(BH_CARD_IS_MASKED + 2);
    case IN_CARD:
        return CARD_START + random_below(2) * PAGE_BYTES;
    case PAGES:
        return random_below(4) * PAGE_BYTES;
    case NEAR_EDGE:
        return page - random_below(64);
    default:
        return random_word() >> random_below(64);
    }
}

static unsigned successes[BH_CALL_COUNT], cards_mapped;

static void make_random_call(struct thread *caller)
{
    struct task *task = caller->task;
    unsigned number = random_below(BH_CALL_COUNT + 1);
    uint64_t arguments[4] = {0};
    bool is_wild = random_below(2);
    for (unsigned i = 0; i < 3; i++)
        arguments[i] = random_argument(task, is_wild ? random_below(KINDS) : expected[number][i]);
    /* So that tasks live long enough to hold things, and wake again. */
    if (number == BH_CALL_EXIT && random_below(task->kind == TASK_LOADER ? 16 : 64))
        return;
    if (number == BH_CALL_WAIT || number == BH_CALL_FUTEX_WAIT || number == BH_CALL_START_RESULT)
        arguments[number == BH_CALL_START_RESULT ? 0 : 2] = host.now_ticks + random_below(MS);
    if (call_from(caller, number, arguments) >= 0 && (!task->ending || number == BH_CALL_EXIT))
        successes[number]++;
    if (number == BH_CALL_DEVICE_CONTROL && caller->context.result == CARD_START / PAGE_BYTES)
        cards_mapped++;
}

/* With messages in its ring, for some call to pass on. */
static void start_with_topic(unsigned program, const char *topic)
{
    struct task *task = start(program);
    assert_int_equal(CALL(task, TOPIC_OPEN, put_name(task, topic), BH_PUBLISHER, SCRATCH + 64), 0);
    assert_int_equal(CALL(task, TOPIC_MAP, 0, 0, BH_RINGS_START), BH_OK);
    struct ring ring;
    ring_attach(&ring, view(task, BH_RINGS_START),
                (struct ring_shape){SLOTS, SPARES, MESSAGE_BYTES});
    for (uint32_t bytes = 0; bytes < SLOTS; bytes++)
        ring_publish(&ring, &(struct bh_envelope){.bytes = bytes}, "anything");
}

static void end_all_enclaves_and_loaders(void)
{
    for (uint64_t until = host.now_ticks + 10 * PERIOD; host.now_ticks < until;) {
        struct thread *thread = running_thread();
        if (thread->task == linux_task)
            host.now_ticks = min(until, this_core()->alarm_ticks);
        else
            CALL_FROM(thread, EXIT, 0);
    }
}

static void release_what_linux_holds(void)
{
    for (unsigned handle = 0; handle < BH_MAX_HANDLES; handle++)
        CALL(linux_task, CLOSE, handle);
    for (unsigned topic = POSE; topic <= GOALS; topic++) {
        int handle = CALL(linux_task, TOPIC_OPEN, put_name(linux_task, table->topics[topic].name),
                          topic == POSE ? BH_SUBSCRIBER : BH_PUBLISHER, linux_page(20));
        assert_int_equal(CALL(linux_task, TOPIC_ATTACH, handle, image_share), BH_OK);
        CALL(linux_task, CLOSE, handle);
    }
    for (int share = image_share + 1; share < 256; share++)
        assert_int_not_equal(CALL(linux_task, UNSHARE, share), BH_E_BUSY);
}

TEST(random_calls_leave_every_quota_as_it_was)
{
    table->partitions[SAFETY].flags = 0;
    table->partitions[SAFETY].devices |= BIT(CARD);
    table->partitions[MISSION].quota_pages = 40;
    table->partitions[MISSION].fenced_pages = 4;
    for (unsigned program = PILOT; program <= SURVEY; program++) {
        table->programs[program].period_us = table->programs[program].deadline_us = MS;
        table->programs[program].threads = 3;
        table->programs[program].shared_pages = BH_PORTAL_TABLE_PAGES + 1;
    }
    table->topics[table->topic_count++] =
        (struct bh_topic_rule){"log-", MESSAGE_BYTES, BIT(PARTITIONS) - 1,
                               .flags = BH_TOPIC_PATTERN, .most_open = {2, 2, 2}};
    boot();
    share_hold(image_share);
    host.ports[AUTOPILOT].arrived = host.ports[SHELL].arrived = HOST_WIRE_BYTES;
    host.ports[CARD].arrived = 1;
    uint32_t before[] = {used_pages(SAFETY), used_pages(MISSION), used_pages(LINUX)};
    for (unsigned life = 0; life < 20; life++) {
        CALL(linux_task, TOPIC_OPEN, put_name(linux_task, "pose"), BH_SUBSCRIBER, linux_page(20));
        CALL(linux_task, TOPIC_ATTACH, 0, image_share);
        start_with_topic(PILOT, "pose");
        start_with_topic(SURVEY, "goals");
        assert_int_equal(admit(linux_begins_load(), LOGGER), BH_OK); /* Chance seldom does it. */
        for (unsigned round = 0; round < 20000; round++, host.now_ticks += 5)
            make_random_call(running_thread());
        end_all_enclaves_and_loaders();
        release_what_linux_holds();
        for (unsigned id = 0; id < PARTITIONS; id++) {
            assert_int_equal(used_pages(id), before[id]);
            assert_int_equal(partitions[id].account.fenced.used, 0);
            assert_int_equal(partitions[id].server->kept.budget_ticks,
                             table->partitions[id].budget_us);
        }
    }
    call_set never = OF_TENANCY | ONLY(LOAD_CLONE) | ONLY(SHUTDOWN) | ONLY(CLIENT_RUN);
    for (unsigned number = 0; number < BH_CALL_COUNT; number++)
        if (!successes[number] && !(never >> number & 1))
            fail_msg("call %u never succeeded, so it was hardly tested", number);
    assert_true(cards_mapped);
}
