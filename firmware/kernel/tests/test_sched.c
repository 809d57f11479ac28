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

static void share_under_edf(uint32_t safety_us, uint32_t safety_period_us, uint32_t mission_us,
                            uint32_t mission_period_us)
{
    table->policy = BH_POLICY_EDF;
    table->partitions[SAFETY].budget_us = safety_us;
    table->partitions[SAFETY].period_us = safety_period_us;
    table->partitions[MISSION].budget_us = mission_us;
    table->partitions[MISSION].period_us = mission_period_us;
    boot();
}

TEST(edf_fills_the_core_where_fixed_priorities_cannot)
{
    share_under_edf(5 * MS, 10 * MS, 7 * MS, 14 * MS);
    start(LOGGER);
    start(SURVEY);
    thread_halt(linux_task->thread);
    for (unsigned period = 1; period <= PERIODS; period++) {
        run_until(period * (14 * MS));
        assert_spun(SURVEY, period * (7 * MS));
    }
    assert_spun(LOGGER, PERIODS * (7 * MS));
}

TEST(under_edf_a_late_riser_cannot_take_anothers_budget)
{
    share_under_edf(5 * MS, 10 * MS, 4 * MS, 8 * MS);
    struct task *survey = start(SURVEY), *logger = start(LOGGER);
    thread_halt(linux_task->thread);
    /* Its whole budget, twice over, would lie inside the other's period from 10 to 20 ms. */
    CALL(survey, WAIT, 0, 0, 12 * MS);
    CALL(logger, WAIT, 0, 0, 10 * MS);
    run_until(16 * MS);
    assert_spun(SURVEY, 2 * MS);
    run_until(20 * MS);
    assert_spun(LOGGER, 5 * MS);
}

TEST(under_edf_idle_time_still_goes_to_linux)
{
    table->policy = BH_POLICY_EDF;
    boot();
    start(SURVEY);
    run_until(PERIODS * PERIOD);
    assert_spun(SURVEY, PERIODS * (2 * MS));
    assert_spun(BH_PROGRAM_LINUX, PERIODS * (8 * MS));
}

static void put_linux_above_a_sleeper(uint64_t wake_ticks)
{
    table->policy = BH_POLICY_EDF;
    table->partitions[MISSION].period_us = 100 * PERIOD;
    boot();
    CALL(start(SURVEY), WAIT, 0, 0, wake_ticks);
    assert_ptr_equal(running(), linux_task);
}

TEST(linux_is_not_interrupted_for_its_budget_while_nobody_else_is_due)
{
    put_linux_above_a_sleeper(7 * PERIOD + 1 * MS);
    assert_int_equal(this_core()->alarm_ticks, 7 * PERIOD + 1 * MS);
}

TEST(what_linux_used_while_alone_counts_against_that_periods_budget_and_no_other)
{
    put_linux_above_a_sleeper(7 * PERIOD + 1 * MS);
    run_until(7 * PERIOD + 3 * MS);
    assert_spun(SURVEY, 0);
    run_until(7 * PERIOD + 4 * MS);
    assert_spun(SURVEY, 1 * MS);
}

TEST(whoever_preempts_pays_for_the_switch)
{
    enum { SWITCH_TICKS = 10, WAKES = 7 };
    host_board.preemption_ticks = SWITCH_TICKS;
    boot();
    struct task *logger = start(LOGGER);
    start(SURVEY);
    for (uint64_t wake = 1; wake <= WAKES; wake++) {
        CALL(logger, WAIT, 0, 0, 100 * wake);
        run_until_running(logger);
    }
    run_until(PERIOD);
    /* Switches take no time here, so the amends show as time gained. */
    assert_spun(LOGGER, 4 * MS - (uint64_t)WAKES * SWITCH_TICKS);
    assert_spun(SURVEY, 2 * MS + (uint64_t)WAKES * SWITCH_TICKS);
}

TEST(a_yield_lets_an_equal_go_first_and_nobody_lower)
{
    table->programs[PILOT].instances = 2;
    boot();
    start(LOGGER);
    struct task *first = start(PILOT), *second = start(PILOT);
    assert_ptr_equal(running(), first);
    CALL(first, YIELD, 0);
    assert_ptr_equal(running(), second);
    CALL(second, YIELD, 0);
    assert_ptr_equal(running(), first);
}

TEST(amends_for_preemptions_cannot_be_saved_up)
{
    host_board.preemption_ticks = 10;
    boot();
    struct task *logger = start(LOGGER);
    start(SURVEY);
    for (uint64_t wake = 1; wake <= 200; wake++) {
        CALL(logger, WAIT, 0, 0, wake);
        run_until_running(logger);
    }
    CALL(logger, WAIT, 0, 0, NEVER);
    uint64_t before = spun_ticks[SURVEY];
    run_until(PERIOD);
    assert_spun(SURVEY, before + 2 * MS);
}

TEST(under_edf_a_partition_whose_turn_has_come_pays_nothing)
{
    host_board.preemption_ticks = 10;
    share_under_edf(5 * MS, 5 * MS, 2 * MS, 8 * MS);
    start(LOGGER);
    start(SURVEY);
    thread_halt(linux_task->thread);
    run_until(8 * MS);
    assert_spun(SURVEY, 2 * MS);
}
