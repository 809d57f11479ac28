#include "fixture.h"
#include "lib/ring/ring.h"

/* The mission partition has both cores, and its enclave is on the second. */
static void boot_two_cores(void)
{
    table->core_count = 2;
    table->partitions[MISSION].cores = table->partitions[LINUX].cores = BIT(0) | BIT(1);
    table->programs[SURVEY].core = 1;
    boot();
}

static struct task *running_on(unsigned core)
{
    host_core = core;
    struct task *task = running();
    host_core = 0;
    return task;
}

TEST(an_enclave_starts_on_its_own_core_and_has_its_budget_there)
{
    boot_two_cores();
    assert_null(running_on(1));
    struct task *logger = start(LOGGER), *survey = start(SURVEY);
    assert_int_equal(host.kicks[1], 1);
    assert_ptr_equal(running_on(0), logger);
    assert_ptr_equal(running_on(1), survey);
    host_core = 1;
    run_until(5 * PERIOD);
    assert_int_equal(spun_ticks[SURVEY], 5 * (2 * MS));
    assert_int_equal(spun_ticks[BH_PROGRAM_LINUX], 0);
}

TEST(a_message_wakes_a_sleeper_on_another_core_with_one_kick)
{
    boot_two_cores();
    struct task *logger = start(LOGGER), *survey = start(SURVEY);
    int in = CALL(survey, TOPIC_OPEN, put_name(survey, "pose"), BH_SUBSCRIBER, SCRATCH + 2048);
    int out = CALL(logger, TOPIC_OPEN, put_name(logger, "pose"), BH_PUBLISHER, SCRATCH + 2048);
    CALL(logger, TOPIC_MAP, out, 0, BH_RINGS_START);
    CALL(survey, WAIT, in, 1, NEVER);
    assert_null(running_on(1));

    unsigned kicks = host.kicks[1];
    struct ring ring;
    ring_attach(&ring, view(logger, BH_RINGS_START),
                (struct ring_shape){SLOTS, SPARES, MESSAGE_BYTES});
    for (unsigned message = 0; message < BURST; message++) {
        ring_publish(&ring, &(struct bh_envelope){.bytes = 1}, "x");
        assert_int_equal(CALL(logger, TOPIC_SYNC, out), 0);
    }
    assert_int_equal(host.kicks[1], kicks + 1);
    assert_ptr_equal(running_on(1), survey);
}

TEST(linux_has_another_core_only_while_its_thread_there_is_started)
{
    boot_two_cores();
    struct thread *second = kernel_add_linux_core(linux_task, 1);
    assert_null(running_on(1));
    thread_start(second);
    assert_ptr_equal(running_on(1), linux_task);
    thread_halt(second);
    assert_null(running_on(1));
    assert_ptr_equal(running_on(0), linux_task);
}
