#include "fixture.h"

/* At the start of its first job, which is due at PERIOD and has 6 ms. */
static struct task *released_pilot(void)
{
    boot();
    struct task *pilot = start(PILOT);
    assert_int_equal(CALL(pilot, NEXT_PERIOD, 0), BH_OK);
    run_until_running(pilot);
    return pilot;
}

TEST(jobs_are_released_on_each_period_without_drift)
{
    struct task *pilot = released_pilot();
    for (unsigned job = 1; job <= 10; job++) {
        assert_int_equal(host.now_ticks, job * PERIOD);
        assert_int_equal(last_event(SAFETY, BH_EVENT_RELEASE)->b, job * PERIOD);
        work(pilot, 1 + random_below(3 * MS));
        CALL(pilot, NEXT_PERIOD, 0);
        assert_int_equal(last_event(SAFETY, BH_EVENT_DONE)->b, job * PERIOD);
        run_until_running(pilot);
    }
    assert_int_equal(count_events(SAFETY, BH_EVENT_DONE), 10);
    assert_int_equal(count_events(SAFETY, BH_EVENT_MISS), 0);
}

TEST(a_blocked_thread_misses_every_deadline_in_the_trace)
{
    CALL(released_pilot(), WAIT, 0, 0, NEVER);
    run_until(6 * PERIOD - 1);
    assert_int_equal(count_events(SAFETY, BH_EVENT_RELEASE), 5);
    assert_int_equal(count_events(SAFETY, BH_EVENT_MISS), 5);
    for (unsigned job = 1; job <= 5; job++) {
        const struct bh_record *miss = nth_event(SAFETY, BH_EVENT_MISS, job - 1);
        assert_int_equal(miss->b, job * PERIOD);
        assert_int_equal(miss->ticks, job * PERIOD + 6 * MS);
    }
    assert_int_equal(spun_ticks[PILOT], 0);
}

TEST(a_job_that_outlasts_the_budget_misses_once_and_the_next_can_hold)
{
    struct task *pilot = released_pilot();
    work(pilot, 5 * MS);
    CALL(pilot, NEXT_PERIOD, 0);
    assert_ptr_equal(running(), pilot);
    work(pilot, 1 * MS);
    CALL(pilot, NEXT_PERIOD, 0);
    run_until(3 * PERIOD);
    assert_int_equal(count_events(SAFETY, BH_EVENT_MISS), 1);
    assert_int_equal(last_event(SAFETY, BH_EVENT_MISS)->b, PERIOD);
    assert_int_equal(last_event(SAFETY, BH_EVENT_DONE)->b, 2 * PERIOD);
}

TEST(a_late_finish_is_a_miss_even_before_the_timer_has_fired)
{
    struct task *pilot = released_pilot();
    host.now_ticks += 6 * MS + 1;
    CALL(pilot, NEXT_PERIOD, 0);
    run_until(2 * PERIOD);
    assert_int_equal(count_events(SAFETY, BH_EVENT_MISS), 1);
}

TEST(only_a_periodic_thread_has_a_next_period)
{
    boot();
    assert_int_equal(CALL(start(LOGGER), NEXT_PERIOD, 0), BH_E_INVALID);
}

TEST(a_dead_thread_leaves_no_timer)
{
    kernel_fault(released_pilot()->thread, 0, 0, 0);
    run_until(5 * PERIOD);
    assert_int_equal(count_events(SAFETY, BH_EVENT_RELEASE), 1);
    assert_true(list_empty(&partitions[SAFETY].server->timers));
}

static struct signal signals[2];
static struct watch watches[2];

static int wait_for_both(struct task *task, uint64_t deadline_ticks)
{
    int status =
        thread_wait(task->thread, (struct watch *[]){&watches[0], &watches[1]}, 2, deadline_ticks);
    arch_set_result(&task->thread->context, status);
    return status;
}

static struct task *boot_with_signals(unsigned program)
{
    boot();
    for (unsigned i = 0; i < 2; i++) {
        signal_init(&signals[i], partitions[table->programs[program].partition].server);
        watches[i].signal = &signals[i];
    }
    return start(program);
}

TEST(a_wait_ends_at_its_deadline)
{
    struct task *logger = boot_with_signals(LOGGER);
    wait_for_both(logger, 1234);
    run_until_running(logger);
    assert_int_equal(host.now_ticks, 1234);
    assert_int_equal(logger->thread->context.result, BH_E_TIMEOUT);
    assert_true(list_empty(&signals[0].waiters) && list_empty(&signals[1].waiters));
}

TEST(any_signal_ends_a_wait_and_cancels_the_rest_of_it)
{
    struct task *logger = boot_with_signals(LOGGER);
    wait_for_both(logger, 5 * MS);
    run_until(1 * MS);
    signal_raise(&signals[1]);
    assert_ptr_equal(running(), logger);
    assert_int_equal(logger->thread->context.result, BH_OK);
    assert_true(list_empty(&signals[0].waiters));
    assert_true(list_empty(&partitions[SAFETY].server->timers));
}

TEST(a_signal_raised_before_the_wait_is_seen_once)
{
    struct task *logger = boot_with_signals(LOGGER);
    signal_raise(&signals[0]);
    assert_int_equal(wait_for_both(logger, NEVER), BH_OK);
    assert_ptr_equal(running(), logger);
    assert_int_equal(wait_for_both(logger, NEVER), BH_E_TIMEOUT);
    assert_ptr_equal(running(), linux_task);
}

TEST(the_signal_that_ended_a_sleep_is_no_news_but_a_later_one_is)
{
    struct task *logger = boot_with_signals(LOGGER);
    wait_for_both(logger, NEVER);
    signal_raise(&signals[0]);
    assert_ptr_equal(running(), logger);
    assert_int_equal(wait_for_both(logger, NEVER), BH_E_TIMEOUT);
    signal_raise(&signals[0]);
    assert_ptr_equal(running(), logger);
    signal_raise(&signals[0]);
    assert_int_equal(wait_for_both(logger, NEVER), BH_OK);
}

TEST(a_new_signal_in_an_old_ones_place_is_news)
{
    struct task *logger = boot_with_signals(LOGGER);
    wait_for_both(logger, NEVER);
    signal_raise(&signals[0]);
    assert_ptr_equal(running(), logger);
    signal_init(&signals[0], logger->thread->server);
    watches[0] = (struct watch){.signal = &signals[0]};
    signal_raise(&signals[0]);
    assert_int_equal(wait_for_both(logger, NEVER), BH_OK);
}

TEST(every_sleeper_is_woken_but_only_in_its_own_partitions_time)
{
    struct task *first = boot_with_signals(SURVEY), *second = start(SURVEY);
    wait_for_both(first, NEVER);
    wait_for_both(second, NEVER);
    start(LOGGER);
    signal_raise(&signals[0]);
    run_until(4 * MS - 1);
    assert_true(first->thread->state == THREAD_WAITING && second->thread->state == THREAD_WAITING);
    run_until(4 * MS);
    assert_true(first->thread->state == THREAD_READY && second->thread->state == THREAD_READY);
}

TEST(the_doorbell_wakes_linux_unless_it_has_halted)
{
    boot();
    signal_init(&signals[0], linux_partition()->server);
    signal_set_doorbell(&signals[0], linux_task->thread);
    linux_sleeps();
    assert_null(running());
    signal_raise(&signals[0]);
    assert_ptr_equal(running(), linux_task);
    assert_int_equal(host.doorbells, 1);

    signal_raise(&signals[0]);
    thread_halt(linux_task->thread);
    signal_raise(&signals[0]);
    assert_null(running());
    assert_int_equal(host.doorbells, 1);
}

TEST(the_most_urgent_release_goes_ahead_of_its_partitions_other_work_for_a_while)
{
    table->programs[LOGGER].period_us = table->programs[LOGGER].deadline_us = PERIOD;
    boot();
    CALL(start(LOGGER), NEXT_PERIOD, 0);
    struct task *pilot = start(PILOT);
    int device = CALL(pilot, DEVICE_OPEN, put_name(pilot, "autopilot"));
    CALL(pilot, NEXT_PERIOD, 0);
    run_until(PERIOD - 1);
    host.now_ticks++;
    host.ports[AUTOPILOT].arrived = 3;
    assert_ptr_equal(running(), pilot);
    assert_int_equal(count_events(SAFETY, BH_EVENT_RELEASE), 1);
    assert_int_equal(host.ports[AUTOPILOT].read, 0);
    assert_int_equal(CALL(pilot, DEVICE_POP, device, SCRATCH, 8), 3);
    run_until(PERIOD + 250);
    assert_int_equal(count_events(SAFETY, BH_EVENT_RELEASE), 2);
}
