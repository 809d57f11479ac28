#include "kernel/core/sched.h"

#include "kernel/core/trace.h"

struct core cores[BH_MAX_CORES];

/* An unbroken turn is traced in pieces of about this length, so that a recording that stops in the
 * middle of one still shows it. */
enum { TURN_PIECE_US = 10000 };
static uint64_t turn_piece_ticks;

void sched_init(void)
{
    turn_piece_ticks = ticks_from_us(TURN_PIECE_US);
    struct core *core = this_core();
    *core = (struct core){.lock.rank = RANK_CORE};
    for (uint32_t id = 0; id < rules->partition_count; id++) {
        const struct bh_partition_rule *rule = partitions[id].rule;
        struct server *server = partitions[id].server = &core->servers[id];
        server->core = core;
        server->partition = &partitions[id];
        server->budget_ticks = ticks_from_us(rule->budget_us);
        server->period_ticks = ticks_from_us(rule->period_us);
        server->takes_idle = rule->flags & BH_PARTITION_TAKES_IDLE;
        list_init(&server->timers);
        list_init(&server->chores);
        for (unsigned level = 0; level < LEVELS; level++)
            list_init(&server->ready[level]);
    }
}

void chore_init(struct chore *chore, bool (*step)(struct chore *))
{
    list_init(&chore->link);
    chore->step = step;
}

void chore_queue(struct server *server, struct chore *chore)
{
    if (!list_linked(&chore->link))
        list_insert_before(&server->chores, &chore->link);
    server->core->must_choose = true;
}

void chore_request(struct server *server, struct chore *chore)
{
    HOLD(&server->core->lock);
    chore_queue(server, chore);
}

void timer_init(struct timer *timer, void (*fire)(struct timer *))
{
    list_init(&timer->link);
    timer->fire = fire;
}

static struct timer *timer_at(struct list *link)
{
    return CONTAINER_OF(link, struct timer, link);
}

void timer_cancel(struct timer *timer)
{
    list_remove(&timer->link);
}

void timer_set(struct server *server, struct timer *timer, uint64_t due_ticks)
{
    timer_cancel(timer);
    timer->due_ticks = due_ticks;
    /* At most two timers for each of the partition's own BH_MAX_PARTITION_ENCLAVES. */
    struct list *later = server->timers.next;
    while (later != &server->timers && timer_at(later)->due_ticks <= due_ticks)
        later = later->next;
    list_insert_before(later, &timer->link);
    server->core->must_choose = true;
}

void runner_ready(struct server *server, struct runner *runner)
{
    if (!list_linked(&runner->link))
        list_insert_before(&server->ready[runner->level], &runner->link);
    server->ready_levels |= BIT(runner->level);
    server->core->must_choose = true;
}

void runner_block(struct server *server, struct runner *runner)
{
    list_remove(&runner->link);
    if (list_empty(&server->ready[runner->level]))
        server->ready_levels &= ~BIT(runner->level);
    server->core->must_choose = true;
}

void runner_retire(struct server *server, struct runner *runner)
{
    runner_block(server, runner);
    if (server->core->turn.runner == runner)
        server->core->turn.runner = NULL;
}

static void refill(struct server *server, uint64_t now)
{
    if (now < server->refill_ticks)
        return;
    uint64_t periods = (now - server->refill_ticks) / server->period_ticks + 1;
    int64_t earned = server->remaining_ticks + (int64_t)(periods * server->budget_ticks);
    int64_t budget = (int64_t)server->budget_ticks;
    server->remaining_ticks = earned < budget ? earned : budget;
    server->refill_ticks += periods * server->period_ticks;
}

static void charge(struct turn *turn, uint64_t now)
{
    uint64_t since = turn->charged_ticks;
    turn->charged_ticks = now;
    if (turn->runner)
        turn->runner->used_ticks += now - since;
    if (!turn->server || turn->on_idle_time)
        return;
    /* What was used after a refill was due comes out of the new budget. */
    uint64_t boundary = min(now, turn->server->refill_ticks);
    turn->server->remaining_ticks -= (int64_t)(boundary - since);
    refill(turn->server, now);
    turn->server->remaining_ticks -= (int64_t)(now - boundary);
}

static uint64_t first_timer_ticks(const struct server *server)
{
    return list_empty(&server->timers) ? NEVER : timer_at(server->timers.next)->due_ticks;
}

/* When the server next wants the core; 0 for at once. */
static uint64_t wanted_ticks(const struct server *server)
{
    return server->ready_levels || !list_empty(&server->chores) ? 0 : first_timer_ticks(server);
}

/* Also sets the alarm, to the first moment at which the choice could be another. */
static struct server *choose_server(struct core *core, uint64_t now, bool *on_idle_time)
{
    struct server *idler = NULL;
    core->alarm_ticks = NEVER;
    for (uint32_t id = 0; id < rules->partition_count; id++) {
        struct server *server = &core->servers[id];
        uint64_t wanted = wanted_ticks(server);
        if (server->takes_idle) {
            if (wanted <= now)
                idler = server;
            else
                core->alarm_ticks = min(core->alarm_ticks, wanted);
            /* With nobody below it, its budget decides nothing, and is not worth a timer. */
            if (id + 1 == rules->partition_count)
                break;
        }
        refill(server, now);
        if (server->remaining_ticks <= 0)
            wanted = max(wanted, server->refill_ticks);
        if (wanted <= now) {
            uint64_t spent = min(now + (uint64_t)server->remaining_ticks, server->refill_ticks);
            core->alarm_ticks = min(core->alarm_ticks, spent);
            return server;
        }
        core->alarm_ticks = min(core->alarm_ticks, wanted);
    }
    *on_idle_time = idler != NULL;
    return idler;
}

static void begin_turn(struct turn *turn, struct server *server, struct runner *runner,
                       bool on_idle_time, uint64_t now)
{
    /* The kernel's work on the way to a thread counts as part of that thread's turn. */
    bool goes_on =
        server == turn->server && on_idle_time == turn->on_idle_time &&
        now - turn->began_ticks < turn_piece_ticks &&
        (!runner || turn->program == BH_PROGRAM_KERNEL || turn->program == runner->program);
    if (!goes_on) {
        if (turn->server)
            trace(turn->server->partition, turn->program, BH_EVENT_RUN, turn->on_idle_time,
                  turn->began_ticks, now);
        *turn = (struct turn){server, NULL, on_idle_time, BH_PROGRAM_KERNEL, now, now};
    }
    turn->runner = runner;
    if (runner) {
        turn->program = runner->program;
        if (!runner->first_ran_ticks)
            runner->first_ran_ticks = now;
    }
}

static struct choice choose_within(struct server *server, uint64_t now)
{
    struct core *core = server->core;
    core->alarm_ticks = min(core->alarm_ticks, first_timer_ticks(server));
    if (first_timer_ticks(server) <= now) {
        struct timer *timer = timer_at(server->timers.next);
        timer_cancel(timer);
        timer->fire(timer);
        return (struct choice){0};
    }
    if (!list_empty(&server->chores)) {
        struct list *link = server->chores.next;
        list_remove(link);
        return (struct choice){.chore = CONTAINER_OF(link, struct chore, link)};
    }
    unsigned level = 63 - (unsigned)__builtin_clzll(server->ready_levels);
    return (struct choice){.runner = CONTAINER_OF(server->ready[level].next, struct runner, link)};
}

struct choice sched_choose(void)
{
    struct core *core = this_core();
    HOLD(&core->lock);
    uint64_t now = arch_now();
    charge(&core->turn, now);

    bool on_idle_time = false;
    struct server *server = choose_server(core, now, &on_idle_time);
    struct choice choice = server ? choose_within(server, now) : (struct choice){0};
    begin_turn(&core->turn, server, choice.runner, on_idle_time, now);
    core->must_choose = false;
    return choice;
}
