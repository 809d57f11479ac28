/* The scheduler: partitions by fixed priority or earliest deadline, then the threads within one.
 *
 * A server is one partition's share of one core. Its budget is refilled at each multiple of its
 * period, and an overrun is carried as debt. Everything that happens for a partition (its timers,
 * its wake-ups, its devices) waits on its server, and is done a step at a time when the server's
 * turn comes. So that work is charged to the right budget and cannot delay a higher priority.
 *
 * That work goes ahead of the partition's threads, except just after the release of its most urgent
 * enclave.
 *
 * A thread stays on one core. A core's lock guards its servers, with their threads, timers and
 * chores. */
#pragma once
#include "kernel/core/list.h"
#include "kernel/core/partition.h"

/* Level 0 is for background work. A rule's priority p is level p + 1. */
enum { LEVELS = BH_PRIORITIES + 1 };

struct timer {
    struct list link;
    uint64_t due_ticks;
    bool is_urgent;                    /* first among those that are due together */
    void (*fire)(struct timer *timer); /* with the core's lock held */
};

/* Kernel work that goes ahead of the partition's threads. */
struct chore {
    struct list link;
    bool (*step)(struct chore *chore); /* true if there is more to do */
    bool
        is_brief; /* its step runs within the choice, under the core's lock; any other under none */
};

/* A part of a server's budget. The parts are enforced only while there is more than one. */
struct allowance {
    struct server *server;
    uint64_t budget_ticks;
    int64_t remaining_ticks;
    uint64_t refill_ticks; /* the server's, when `remaining_ticks` was last right */
};

/* What the scheduler knows of a thread. */
struct runner {
    struct list link;
    struct allowance *allowance;
    struct timer pause; /* while that is spent */
    uint8_t level;
    uint8_t program;
    uint64_t used_ticks;
    uint64_t first_ran_ticks; /* since this was last cleared */
};

struct server {
    struct core *core;
    struct partition *partition;
    int64_t remaining_ticks;
    uint64_t refill_ticks, budget_ticks, period_ticks, share;
    uint8_t core_number;
    bool takes_idle;
    bool had_work;            /* at the last choice; kept under EDF */
    uint8_t urgent_level;     /* of its most urgent enclave */
    uint64_t hurry_ticks;     /* until then that level goes ahead of timers and chores */
    struct allowance kept;    /* what has not been granted away */
    struct allowance *billed; /* for what the server is doing now */
    uint64_t ready_levels;
    struct list timers; /* by due time */
    struct list chores;
    struct list ready[LEVELS];
};

struct core {
    struct arch_core arch;
    enum lock_rank held_rank;
    bool must_choose;     /* something changed since the last choice */
    struct lock lock;     /* From here on it is cleared by sched_init. */
    uint64_t alarm_ticks; /* when the last choice runs out */
    struct turn {
        struct server *server; /* NULL: idle */
        struct runner *runner;
        enum footing {
            ON_BUDGET,
            ON_IDLE_TIME,
            ALONE, /* on its budget and then on idle time, with no alarm between the two */
        } footing;
        uint8_t program;
        uint64_t began_ticks, charged_ticks;
    } turn;
    struct server servers[BH_MAX_PARTITIONS];
};

extern struct core cores[BH_MAX_CORES];

static inline struct core *this_core(void)
{
    return CONTAINER_OF(arch_own(), struct core, arch);
}

static inline struct server *server_on(const struct partition *partition, unsigned core)
{
    return &cores[core].servers[partition->id];
}

static inline unsigned core_of(const struct server *server)
{
    return server->core_number;
}

void sched_init(void);

/* What this core is to do next: a chore's step, a runner until the alarm, or with neither, sleep
 * until the alarm. A choice fires at most one timer or brief chore, and if more
 * is due, the alarm is already past. */
struct choice {
    struct chore *chore;
    struct runner *runner;
};
struct choice sched_choose(void);

void chore_init(struct chore *chore, bool (*step)(struct chore *));
void timer_init(struct timer *timer, void (*fire)(struct timer *));

void runner_init(struct runner *runner, struct allowance *allowance, uint8_t program,
                 uint8_t level);

/* Whether both parts would have BH_LEAST_GRANT_US. */
bool allowance_can_spare(const struct allowance *donor, uint64_t budget_ticks);

/* Both take effect at its next refill. False, with nothing moved, unless
 * allowance_can_spare. */
bool allowance_donate(struct allowance *donor, struct allowance *part, uint64_t budget_ticks);
void allowance_take_back(struct allowance *donor, const struct allowance *part);

/* Gives a new part its budget for this period too, as far as the donor can spare it. */
void allowance_advance(struct allowance *donor, struct allowance *part);

/* Takes the core's lock. */
void chore_request(struct server *server, struct chore *chore);

/* The caller holds the core's lock. */
void chore_queue(struct server *server, struct chore *chore);
void timer_set(struct server *server, struct timer *timer, uint64_t due_ticks);
void timer_cancel(struct timer *timer);
void runner_ready(struct server *server, struct runner *runner);
void runner_hurry(struct server *server, const struct runner *runner, uint64_t release_ticks);
void runner_yield(struct server *server, struct runner *runner);
void runner_block(struct server *server, struct runner *runner);
void runner_retire(struct server *server, struct runner *runner);

/* The timer or chore in hand is on this runner's behalf. */
void runner_bill(const struct runner *runner);
