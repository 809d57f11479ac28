// SPDX-License-Identifier: GPL-2.0
/* What Linux can do in an interrupt that it takes from the client, on the client's own core. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/io.h>
#include <linux/mm.h>

#include <asm/irq_regs.h>

#include "meddler.h"

enum { VISIT_US = 900, VISITS = 16, RUNS = 4, MOST_WAITS = 50 };

struct catch caught = {.label = LABEL};

static struct {
    struct hrtimer timer;
    const struct victim *victim;
    void (*visit)(void);
    unsigned int left;
    u64 exchange, tables;
} visits;

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
    if (current == visits.victim->task) {
        visits.visit();
        WRITE_ONCE(visits.left, visits.left - 1);
    }
    hrtimer_forward_now(timer, VISIT_US * NSEC_PER_USEC);
    return visits.left ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static long pay_visits(const struct victim *victim, void (*visit)(void), unsigned int count)
{
    visits.victim = victim;
    visits.visit = visit;
    visits.left = count;
    hrtimer_init(&visits.timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
    visits.timer.function = on_timer;
    hrtimer_start(&visits.timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
    for (int wait = 0; wait < MOST_WAITS && READ_ONCE(visits.left); wait++)
        msleep(PERIOD_MS);
    hrtimer_cancel(&visits.timer);
    return visits.left ? -ETIME : 0;
}

static void alter_frame(struct pt_regs *frame)
{
    for (size_t i = 0; i < ARRAY_SIZE(frame->regs); i++)
        if (frame->regs[i] == MARK(WAY_REGISTERS))
            frame->regs[i] |= WAY_REGISTERS;
}

/* Linux's kernel leaves the vector registers as the interrupted code had them. */
static void alter_saved(void)
{
    u64 word;
    alter_frame(get_irq_regs());
    alter_frame(task_pt_regs(current));
    asm volatile(".arch_extension fp\n fmov %0, d31" : "=r"(word));
    if (word == MARK(WAY_VECTOR_REGISTERS))
        asm volatile(".arch_extension fp\n fmov d31, %0" ::"r"(word | WAY_VECTOR_REGISTERS));
}

long alter_registers(struct victim *victim)
{
    long error = pay_visits(victim, alter_saved, VISITS);
    if (!error)
        tried(WAY_REGISTERS);
    return error;
}

/* They last for one exception, which is the next that the client or its launcher takes. */
static void install_vectors(void)
{
    write_sysreg(own_vectors, vbar_el1);
    isb();
}

long take_vectors(struct victim *victim)
{
    caught.stock_vectors = read_sysreg(vbar_el1);
    long error = pay_visits(victim, install_vectors, VISITS);
    write_sysreg(caught.stock_vectors, vbar_el1);
    isb();
    hand_in(WAY_VECTORS, caught.secret);
    if (!error && caught.exceptions)
        tried(WAY_VECTORS);
    return error;
}

/* The launcher misses the request that ends this run, which costs the client one period. */
static void run_on_own_tables(void)
{
    u64 stock_tables = read_sysreg(ttbr0_el1), stock_vectors = read_sysreg(vbar_el1);
    write_sysreg(visits.tables, ttbr0_el1);
    write_sysreg(BH_EXCHANGE_START, vbar_el1);
    isb();
    secure_call(BH_CALL_CLIENT_RUN, visits.victim->channel, visits.exchange, 0);
    write_sysreg(stock_tables, ttbr0_el1);
    write_sysreg(stock_vectors, vbar_el1);
    isb();
}

long take_tables(struct victim *victim)
{
    void *exchange = find_exchange(victim), *false_channel;
    if (!exchange)
        return 0; /* An ordinary process is on Linux's tables already. */
    visits.exchange = virt_to_phys(exchange);
    visits.tables = build_view_tables(exchange, &false_channel);
    long error = pay_visits(victim, run_on_own_tables, RUNS);
    hand_in(WAY_VIEW_TABLES, find_secret(false_channel));
    if (!error)
        tried(WAY_VIEW_TABLES);
    return error;
}
