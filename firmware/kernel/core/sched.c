#include "kernel/core/sched.h"

#include "kernel/core/trace.h"

struct core cores[BH_MAX_CORES];

/* An unbroken turn is traced in pieces of about this length, so that a recording that stops in the
 * middle of one still shows it. */
enum { TURN_PIECE_US = 10000 };
static uint64_t turn_piece_ticks;

/* For this long after its release, a partition's most urgent enclave keeps the partition's other
 * timers, wake-ups and device transfers waiting. */
enum { HURRY_US = 250 };
static uint64_t hurry_length_ticks;

/* A server's share of the core is a binary fraction. A period has under 2^40 ticks. */
enum { SHARE_BITS = 24 };

/* Every partition gets a server, but only on its own cores does that ever have work. */
static void core_init(struct core *core)
{
    memset(&core->lock, 0, sizeof *core - offsetof(struct core, lock));
    core->lock.rank = RANK_CORE;
    core->must_choose = true;
    for (uint32_t id = 0; id < rules->partition_count; id++) {
        const struct bh_partition_rule *rule = partitions[id].rule;
        struct server *server = &core->servers[id];
        server->core = core;
        server->core_number = (uint8_t)(core - cores);
        server->partition = &partitions[id];
        server->budget_ticks = ticks_from_us(rule->budget_us);
        server->period_ticks = ticks_from_us(rule->period_us);
        server->share = (server->budget_ticks << SHARE_BITS) / server->period_ticks;
        server->takes_idle = rule->flags & BH_PARTITION_TAKES_IDLE;
        server->kept = (struct allowance){server, .budget_ticks = server->budget_ticks};
        server->billed = &server->kept;
        list_init(&server->timers);
        list_init(&server->chores);
        for (unsigned level = 0; level < LEVELS; level++)
            list_init(&server->ready[level]);
    }
}

void sched_init(void)
{
    turn_piece_ticks = ticks_from_us(TURN_PIECE_US);
    hurry_length_ticks = ticks_from_us(HURRY_US);
    for (uint32_t core = 0; core < rules->core_count; core++)
        core_init(&cores[core]);
    for (uint32_t id = 0; id < rules->partition_count; id++)
        partitions[id].server =
            server_on(&partitions[id], (unsigned)__builtin_ctz(partitions[id].rule->cores));
    for (uint32_t id = 0; id < rules->program_count; id++) {
        const struct bh_program_rule *rule = &rules->programs[id];
        const struct partition *partition = &partitions[rule->partition];
        uint64_t left = rule->threads > 1 ? partition->rule->cores : BIT(rule->core);
        for (; left; left &= left - 1) {
            struct server *server = server_on(partition, (unsigned)__builtin_ctzll(left));
            server->urgent_level = (uint8_t)max(server->urgent_level, rule->priority + 1);
        }
    }
}

static INLINE void choose_again(const struct server *server)
{
    struct core *core = server->core;
    if (core->must_choose)
        return;
    if (RARELY(core != this_core()))
        platform_kick(core_of(server));
    __atomic_store_n(&core->must_choose, true, __ATOMIC_RELAXED);
}

static bool has_work(const struct server *server)
{
    return server->ready_levels || !list_empty(&server->chores);
}

/* More work for a server that is already waiting for its turn changes no choice, and so cannot be
 * used to pester whoever has that core. */
static INLINE void expect_work(const struct server *server)
{
    if (!server->core->must_choose && (server == server->core->turn.server || !has_work(server)))
        choose_again(server);
}

void chore_init(struct chore *chore, bool (*step)(struct chore *))
{
    list_init(&chore->link);
    chore->step = step;
    chore->is_brief = false;
}

INLINE void chore_queue(struct server *server, struct chore *chore)
{
    if (list_linked(&chore->link))
        return;
    expect_work(server);
    list_insert_before(&server->chores, &chore->link);
}

void chore_request(struct server *server, struct chore *chore)
{
    HOLD(&server->core->lock);
    chore_queue(server, chore);
}

void timer_init(struct timer *timer, void (*fire)(struct timer *))
{
    list_init(&timer->link);
    timer->is_urgent = false;
    timer->fire = fire;
}

static struct timer *timer_at(struct list *link)
{
    return CONTAINER_OF(link, struct timer, link);
}

INLINE void timer_cancel(struct timer *timer)
{
    list_remove(&timer->link);
}

void timer_set(struct server *server, struct timer *timer, uint64_t due_ticks)
{
    timer_cancel(timer);
    timer->due_ticks = due_ticks;
    /* At most two timers for each of the partition's own BH_MAX_PARTITION_THREADS. */
    struct list *later = server->timers.next;
    while (later != &server->timers && timer_at(later)->due_ticks <= due_ticks - timer->is_urgent)
        later = later->next;
    list_insert_before(later, &timer->link);
    choose_again(server);
}

INLINE void runner_ready(struct server *server, struct runner *runner)
{
    expect_work(server);
    if (!list_linked(&runner->link))
        list_insert_before(&server->ready[runner->level], &runner->link);
    server->ready_levels |= BIT(runner->level);
}

void runner_hurry(struct server *server, const struct runner *runner, uint64_t release_ticks)
{
    if (runner->level == server->urgent_level)
        server->hurry_ticks = release_ticks + hurry_length_ticks;
}

INLINE void runner_bill(const struct runner *runner)
{
    runner->allowance->server->billed = runner->allowance;
}

static void end_pause(struct timer *timer)
{
    struct runner *runner = CONTAINER_OF(timer, struct runner, pause);
    runner_bill(runner);
    runner_ready(runner->allowance->server, runner);
}

void runner_init(struct runner *runner, struct allowance *allowance, uint8_t program, uint8_t level)
{
    *runner = (struct runner){.allowance = allowance, .level = level, .program = program};
    list_init(&runner->link);
    timer_init(&runner->pause, end_pause);
}

INLINE void runner_block(struct server *server, struct runner *runner)
{
    timer_cancel(&runner->pause);
    list_remove(&runner->link);
    if (list_empty(&server->ready[runner->level]))
        server->ready_levels &= ~BIT(runner->level);
    choose_again(server);
}

void runner_yield(struct server *server, struct runner *runner)
{
    list_remove(&runner->link);
    runner_ready(server, runner);
}

void runner_retire(struct server *server, struct runner *runner)
{
    runner_block(server, runner);
    server->billed = &server->kept; /* The runner's allowance may go with it. */
    if (server->core->turn.runner == runner)
        server->core->turn.runner = NULL;
}

static void refill(struct server *server, uint64_t now)
{
    if (!RARELY(now >= server->refill_ticks))
        return;
    uint64_t periods = (now - server->refill_ticks) / server->period_ticks + 1;
    int64_t earned = server->remaining_ticks + (int64_t)(periods * server->budget_ticks);
    int64_t budget = (int64_t)server->budget_ticks;
    server->remaining_ticks = earned < budget ? earned : budget;
    server->refill_ticks += periods * server->period_ticks;
}

static bool is_divided(const struct server *server)
{
    return RARELY(server->kept.budget_ticks != server->budget_ticks);
}

static struct allowance *refilled(struct allowance *allowance)
{
    if (allowance->refill_ticks != allowance->server->refill_ticks) {
        /* A debt costs at most one period, as some of it may be of others' making. */
        int64_t budget = (int64_t)allowance->budget_ticks, left = allowance->remaining_ticks;
        allowance->remaining_ticks = left > 0 ? budget : left > -budget ? budget + left : 0;
        allowance->refill_ticks = allowance->server->refill_ticks;
    }
    return allowance;
}

bool allowance_can_spare(const struct allowance *donor, uint64_t budget_ticks)
{
    uint64_t least_ticks = ticks_from_us(BH_LEAST_GRANT_US);
    return budget_ticks >= least_ticks && budget_ticks < donor->budget_ticks &&
           donor->budget_ticks - budget_ticks >= least_ticks;
}

bool allowance_donate(struct allowance *donor, struct allowance *part, uint64_t budget_ticks)
{
    struct server *server = donor->server;
    if (!allowance_can_spare(donor, budget_ticks))
        return false;
    HOLD(&server->core->lock);
    if (!is_divided(server))
        *donor = (struct allowance){server, donor->budget_ticks, server->remaining_ticks,
                                    server->refill_ticks};
    refilled(donor)->budget_ticks -= budget_ticks;
    *part = (struct allowance){server, budget_ticks, 0, server->refill_ticks};
    choose_again(server);
    return true;
}

void allowance_advance(struct allowance *donor, struct allowance *part)
{
    HOLD(&donor->server->core->lock);
    int64_t spare = refilled(donor)->remaining_ticks - (int64_t)ticks_from_us(BH_LEAST_GRANT_US);
    int64_t moved = spare > 0 ? (int64_t)min((uint64_t)spare, part->budget_ticks) : 0;
    donor->remaining_ticks -= moved;
    refilled(part)->remaining_ticks += moved;
}

void allowance_take_back(struct allowance *donor, const struct allowance *part)
{
    HOLD(&donor->server->core->lock);
    refilled(donor)->budget_ticks += part->budget_ticks;
}

static INLINE void spend(struct server *server, int64_t ticks)
{
    server->remaining_ticks -= ticks;
    if (is_divided(server))
        refilled(server->billed)->remaining_ticks -= ticks;
}

/* The turn may have lasted many periods, and leaves no debt. */
static void charge_alone(struct server *server, uint64_t since, uint64_t now)
{
    refill(server, now);
    uint64_t used = now - max(since, server->refill_ticks - server->period_ticks);
    if (server->remaining_ticks > 0)
        server->remaining_ticks -= (int64_t)min(used, (uint64_t)server->remaining_ticks);
}

static void charge(struct turn *turn, uint64_t now)
{
    uint64_t since = turn->charged_ticks;
    turn->charged_ticks = now;
    if (turn->runner)
        turn->runner->used_ticks += now - since;
    if (!turn->server || turn->footing == ON_IDLE_TIME)
        return;
    if (RARELY(turn->footing == ALONE)) {
        charge_alone(turn->server, since, now);
        return;
    }
    /* What was used after a refill was due comes out of the new budget. */
    uint64_t boundary = min(now, turn->server->refill_ticks);
    spend(turn->server, (int64_t)(boundary - since));
    if (!RARELY(now >= turn->server->refill_ticks))
        return;
    refill(turn->server, now);
    spend(turn->server, (int64_t)(now - boundary));
}

static uint64_t first_timer_ticks(const struct server *server)
{
    return list_empty(&server->timers) ? NEVER : timer_at(server->timers.next)->due_ticks;
}

/* When the server next wants the core; 0 for at once. */
static uint64_t wanted_ticks(const struct server *server)
{
    return has_work(server) ? 0 : first_timer_ticks(server);
}

/* Under EDF a server that wakes part-way through its period keeps only its share of what is left
 * of it. A whole budget against a near deadline would be more than it was admitted for. */
static void trim_late_budget(struct server *server, uint64_t wanted, uint64_t now)
{
    bool wakes = wanted <= now && !server->had_work;
    server->had_work = wanted <= now;
    uint64_t left_ticks = server->refill_ticks - (wanted ? wanted : now);
    if (!wakes || left_ticks >= server->period_ticks)
        return;
    int64_t share = (int64_t)(left_ticks * server->share >> SHARE_BITS);
    if (server->remaining_ticks > share)
        server->remaining_ticks = share;
}

/* When the server next has both work and budget. */
static uint64_t eligible_ticks(struct server *server, uint64_t wanted, uint64_t now)
{
    refill(server, now);
    if (RARELY(rules->policy == BH_POLICY_EDF))
        trim_late_budget(server, wanted, now);
    return server->remaining_ticks > 0 ? wanted : max(wanted, server->refill_ticks);
}

/* When any other server is next eligible. */
static APART uint64_t rivals_ticks(struct core *core, const struct server *idler, uint64_t now)
{
    uint64_t first = NEVER;
    for (uint32_t id = 0; id < rules->partition_count; id++) {
        struct server *server = &core->servers[id];
        if (server != idler)
            first = min(first, eligible_ticks(server, wanted_ticks(server), now));
    }
    return first;
}

/* Also sets the alarm, to the first moment at which the choice could be another. */
static struct server *choose_server(struct core *core, uint64_t now, enum footing *footing)
{
    bool by_priority = rules->policy == BH_POLICY_FIXED_PRIORITY;
    struct server *chosen = NULL, *idler = NULL;
    uint64_t alarm = NEVER;
    const struct server *last = &core->servers[rules->partition_count - 1];
    for (struct server *server = core->servers; server <= last; server++) {
        uint64_t wanted = wanted_ticks(server);
        if (wanted == NEVER && by_priority)
            continue;
        if (RARELY(server->takes_idle)) {
            if (wanted <= now)
                idler = server;
            else
                alarm = min(alarm, wanted);
            /* With nobody below it, its budget decides nothing, and is not worth a timer. */
            if (by_priority && server == last)
                break;
        }
        uint64_t eligible = eligible_ticks(server, wanted, now);
        if (eligible > now) {
            alarm = min(alarm, eligible);
        } else if (!chosen || server->refill_ticks < chosen->refill_ticks) {
            chosen = server;
            if (by_priority)
                break;
        }
    }
    if (chosen)
        alarm = min(alarm, min(now + (uint64_t)chosen->remaining_ticks, chosen->refill_ticks));
    core->alarm_ticks = alarm;
    *footing = !chosen && idler ? ON_IDLE_TIME : ON_BUDGET;
    if (!idler || (chosen && chosen != idler))
        return chosen;
    /* Nor is it while nobody else wants the core until a later period. */
    uint64_t rivals = by_priority && idler == last ? 0 : rivals_ticks(core, idler, now);
    if (rivals > idler->refill_ticks) {
        core->alarm_ticks = rivals;
        *footing = ALONE;
    }
    return idler;
}

/* Leaving a thread and coming back to it happen on that thread's clock. Whoever cut in makes up for
 * both, or it could wear a lower budget away by waking very often. */
static void pay_for_preemption(const struct turn *turn, struct server *chosen, uint64_t now)
{
    struct server *left = turn->server;
    if (!left || !chosen || left == chosen || turn->footing == ON_IDLE_TIME ||
        left->remaining_ticks <= 0 || wanted_ticks(left) > now)
        return;
    /* Never beyond one budget, or the two could save up a burst that nobody admitted. */
    spend(left, -(int64_t)min(board->preemption_ticks,
                              left->budget_ticks - (uint64_t)left->remaining_ticks));
    spend(chosen, (int64_t)board->preemption_ticks);
    uint64_t spent = now + (uint64_t)(chosen->remaining_ticks > 0 ? chosen->remaining_ticks : 0);
    this_core()->alarm_ticks = min(this_core()->alarm_ticks, spent);
}

static void begin_turn(struct turn *turn, struct server *server, struct runner *runner,
                       enum footing footing, uint64_t now)
{
    /* The kernel's work on the way to a thread counts as part of that thread's turn. */
    bool goes_on =
        server == turn->server && footing == turn->footing &&
        now - turn->began_ticks < turn_piece_ticks &&
        (!runner || turn->program == BH_PROGRAM_KERNEL || turn->program == runner->program);
    if (!goes_on) {
        if (turn->server)
            trace_quickly(turn->server->partition, turn->program, BH_EVENT_RUN,
                          turn->footing != ON_BUDGET, turn->began_ticks, now);
        *turn = (struct turn){server, NULL, footing, BH_PROGRAM_KERNEL, now, now};
    }
    turn->runner = runner;
    if (runner)
        turn->program = runner->program;
}

static INLINE struct choice choose_runner(struct core *core, struct server *server, uint64_t now)
{
    unsigned level = 63 - (unsigned)__builtin_clzll(server->ready_levels);
    struct runner *runner = CONTAINER_OF(server->ready[level].next, struct runner, link);
    server->billed = runner->allowance;
    if (!is_divided(server))
        return (struct choice){.runner = runner};
    int64_t remaining_ticks = refilled(runner->allowance)->remaining_ticks;
    if (remaining_ticks > 0) {
        core->alarm_ticks = min(core->alarm_ticks, now + (uint64_t)remaining_ticks);
        return (struct choice){.runner = runner};
    }
    runner_block(server, runner);
    timer_set(server, &runner->pause, server->refill_ticks);
    core->alarm_ticks = 0;
    return (struct choice){0};
}

static struct choice choose_within(struct core *core, struct server *server, uint64_t now)
{
    if (RARELY(now < server->hurry_ticks) && server->ready_levels >> server->urgent_level) {
        uint64_t put_off = list_empty(&server->chores) ? first_timer_ticks(server) : 0;
        core->alarm_ticks = min(core->alarm_ticks, max(put_off, server->hurry_ticks));
        return choose_runner(core, server, now);
    }
    server->billed = &server->kept;
    uint64_t timer_ticks = first_timer_ticks(server);
    if (timer_ticks <= now) {
        struct timer *timer = timer_at(server->timers.next);
        timer_cancel(timer);
        timer->fire(timer);
    } else if (!list_empty(&server->chores)) {
        struct chore *chore = CONTAINER_OF(server->chores.next, struct chore, link);
        list_remove(&chore->link);
        if (!chore->is_brief)
            return (struct choice){.chore = chore};
        if (chore->step(chore))
            list_insert_before(&server->chores, &chore->link);
    } else {
        core->alarm_ticks = min(core->alarm_ticks, timer_ticks);
        return choose_runner(core, server, now);
    }
    /* That work changed nothing for other servers. In a divided one it has a payer of its own. */
    if (first_timer_ticks(server) > now && list_empty(&server->chores) && server->ready_levels &&
        !is_divided(server)) {
        core->alarm_ticks = min(core->alarm_ticks, first_timer_ticks(server));
        return choose_runner(core, server, now);
    }
    core->alarm_ticks = 0;
    return (struct choice){0};
}

INLINE struct choice sched_choose(void)
{
    struct core *core = this_core();
    HOLD(&core->lock);
    uint64_t now = arch_now();
    /* Under EDF a refill moves the deadline on, and whoever comes next has not cut in. */
    bool steps_back = rules->policy == BH_POLICY_EDF && core->turn.server &&
                      core->turn.footing != ALONE && now >= core->turn.server->refill_ticks;
    charge(&core->turn, now);

    enum footing footing;
    struct server *server = choose_server(core, now, &footing);
    struct choice choice = server ? choose_within(core, server, now) : (struct choice){0};
    if (!steps_back)
        pay_for_preemption(&core->turn, server, now);
    begin_turn(&core->turn, server, choice.runner, footing, now);
    core->must_choose = false;
    return choice;
}
