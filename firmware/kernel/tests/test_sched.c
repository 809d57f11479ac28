#include "fixture.h"

enum { PERIODS = 20 };

static void assert_spun(unsigned program, uint64_t ticks)
{
    assert_int_equal(spun_ticks[program], ticks);
}

TEST(a_hog_gets_exactly_its_budget)
{
    boot();
    start(LOGGER);
    for (unsigned period = 1; period <= PERIODS; period++) {
        run_until(period * PERIOD);
        assert_spun(LOGGER, period * (4 * MS));
    }
}

TEST(lower_priorities_get_their_own_budgets_beneath_hogs)
{
    table->partitions[LINUX].flags = 0;
    boot();
    struct task *survey = start(SURVEY), *logger = start(LOGGER);
    assert_ptr_equal(running(), logger);
    run_until(4 * MS);
    assert_ptr_equal(running(), survey);
    run_until(PERIODS * PERIOD);
    assert_spun(SURVEY, PERIODS * (2 * MS));
    assert_spun(BH_PROGRAM_LINUX, PERIODS * (3 * MS));
}

TEST(budgets_hold_when_periods_differ)
{
    table->partitions[SAFETY].budget_us = 1 * MS;
    table->partitions[SAFETY].period_us = 3 * MS;
    boot();
    start(LOGGER);
    start(SURVEY);
    run_until(30 * PERIOD);
    assert_spun(LOGGER, 100 * MS);
    assert_spun(SURVEY, 60 * MS);
}

TEST(idle_time_goes_to_linux)
{
    boot();
    start(SURVEY);
    run_until(PERIODS * PERIOD);
    assert_spun(BH_PROGRAM_LINUX, PERIODS * (8 * MS));
}

TEST(a_capped_linux_leaves_the_core_idle)
{
    table->partitions[LINUX].flags = 0;
    boot();
    run_until(3 * MS);
    assert_null(running());
    run_until(PERIODS * PERIOD);
    assert_spun(BH_PROGRAM_LINUX, PERIODS * (3 * MS));
}

TEST(idle_time_never_comes_before_a_lower_partitions_budget)
{
    table->partitions[SAFETY].flags = BH_PARTITION_TAKES_IDLE;
    table->partitions[LINUX].flags = 0;
    boot();
    start(LOGGER);
    start(SURVEY);
    run_until(PERIODS * PERIOD);
    assert_spun(SURVEY, PERIODS * (2 * MS));
    assert_spun(BH_PROGRAM_LINUX, PERIODS * (3 * MS));
    assert_spun(LOGGER, PERIODS * (5 * MS));
}

TEST(an_overrun_is_paid_back)
{
    boot();
    struct task *logger = start(LOGGER);
    assert_ptr_equal(running(), logger);
    host.now_ticks = 9 * MS; /* the alarm was held off for 5 ms */
    run_until(2 * PERIOD);
    assert_spun(LOGGER, 0);
    run_until(3 * PERIOD);
    assert_spun(LOGGER, 3 * MS);
    run_until(4 * PERIOD);
    assert_spun(LOGGER, 7 * MS);
}

TEST(unused_budget_is_not_saved_up)
{
    boot();
    CALL(start(LOGGER), WAIT, 0, 0, 5 * PERIOD);
    run_until(6 * PERIOD);
    assert_spun(LOGGER, 4 * MS);
}

TEST(time_past_a_refill_comes_out_of_the_new_budget)
{
    boot();
    CALL(start(LOGGER), WAIT, 0, 0, 9 * MS);
    run_until(9 * MS);
    host.now_ticks = 11 * MS;
    run_until(2 * PERIOD);
    assert_spun(LOGGER, 3 * MS);
}

TEST(the_more_urgent_thread_preempts_within_a_partition)
{
    boot();
    struct task *logger = start(LOGGER), *pilot = start(PILOT);
    assert_ptr_equal(running(), pilot);
    CALL(pilot, WAIT, 0, 0, 1 * MS);
    assert_ptr_equal(running(), logger);
    run_until(PERIOD);
    assert_spun(LOGGER, 1 * MS);
    assert_spun(PILOT, 3 * MS);
}

TEST(timers_fire_on_time_in_the_order_that_they_are_due)
{
    boot();
    struct task *tasks[] = {start(LOGGER), start(PILOT), start(LOGGER)};
    const uint64_t due_ticks[] = {700, 1900, 25 * MS};
    for (unsigned i = 0; i < 3; i++)
        CALL(tasks[(i + 2) % 3], WAIT, 0, 0, due_ticks[(i + 2) % 3]);
    for (unsigned i = 0; i < 3; i++) {
        run_until_running(tasks[i]);
        assert_int_equal(host.now_ticks, due_ticks[i]);
        CALL(tasks[i], WAIT, 0, 0, NEVER);
    }
}

TEST(a_lower_partitions_timer_does_not_interrupt_a_higher_one)
{
    boot();
    CALL(start(SURVEY), WAIT, 0, 0, 1 * MS);
    struct task *logger = start(LOGGER);
    assert_ptr_equal(running(), logger);
    assert_int_equal(this_core()->alarm_ticks, 4 * MS);
}

static bool endless_step(struct chore *chore)
{
    host.now_ticks += 100;
    return true;
}

TEST(kernel_work_comes_out_of_its_partitions_budget)
{
    static struct chore chore;
    boot();
    struct task *survey = start(SURVEY);
    chore_init(&chore, endless_step);
    chore_request(partitions[SAFETY].server, &chore);
    assert_ptr_equal(running(), survey);
    assert_int_equal(host.now_ticks, 4 * MS);
}

TEST(the_trace_shows_each_turn)
{
    boot();
    start(LOGGER);
    run_until(PERIOD);
    const struct bh_record *turn = nth_event(SAFETY, BH_EVENT_RUN, 0);
    assert_true(turn->program == LOGGER && !turn->a && turn->b == 0 && turn->c == 4 * MS);
    turn = nth_event(LINUX, BH_EVENT_RUN, 0);
    assert_true(turn->program == BH_PROGRAM_LINUX && turn->b == 4 * MS && turn->c == PERIOD);
}
