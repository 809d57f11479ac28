/* Which signals are pending, for whom, and what is to be done with each. */
#include "lib/posix/signals.h"

#include <string.h>

#include "lib/posix/settings.h"
#include "lib/posix/wait.h"

enum { FIRST_REAL_TIME = 32 };

/* An enclave is never stopped: Linux would decide whether it went on. */
#define HARMLESS_BY_DEFAULT                                                                        \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGCONT) |       \
     SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

/* Linux may not pose as the processor, the alarm, or the C library, which keeps 32 to 34. */
#define NEVER_FROM_LINUX                                                                           \
    (FAULTS | UNBLOCKABLE | SIGNAL_BIT(SIGALRM) | SIGNAL_BIT(32) | SIGNAL_BIT(33) | SIGNAL_BIT(34))

/* Linux can bring these about by failing a write. */
#define FROM_ERRORS (SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ))

struct actions program_actions;

static uint64_t process_pending;
static unsigned queued;
static struct entry {
    struct thread *thread;
    struct signal_info info;
} queue[MAX_QUEUED_SIGNALS];

void action_set(struct actions *actions, int number, const struct action *action)
{
    uint64_t bit = SIGNAL_BIT(number), ignore = (uint64_t)SIG_IGN;
    actions->of[number - 1] = *action;
    actions->handled = (actions->handled & ~bit) | (action->handler > ignore ? bit : 0);
    actions->ignored = (actions->ignored & ~bit) | (action->handler == ignore ? bit : 0);
}

static bool is_independent(void)
{
    return settings->flags & BH_STATIC_INDEPENDENT;
}

void signals_start(uint64_t ignored_by_proxy)
{
    uint64_t ignored = is_independent() ? FROM_ERRORS : ignored_by_proxy & ~NEVER_FROM_LINUX;
    for (; ignored; ignored &= ignored - 1)
        action_set(&program_actions, __builtin_ctzll(ignored) + 1,
                   &(struct action){.handler = (uint64_t)SIG_IGN});
}

uint64_t signals_harmless(void)
{
    return program_actions.ignored | (HARMLESS_BY_DEFAULT & ~program_actions.handled);
}

static uint64_t *pending_for(struct thread *thread)
{
    return thread ? &thread->pending : &process_pending;
}

uint64_t signals_pending(const struct thread *thread)
{
    return thread->pending | process_pending;
}

/* While it acts for a child, the program's handlers have to wait. */
static uint64_t wanted_by(const struct thread *thread)
{
    return (~thread->blocked & ~(thread->child ? program_actions.handled : 0)) | thread->awaited;
}

static void rouse_a_taker(uint64_t set)
{
    for_each_thread (each) {
        if (set & wanted_by(each))
            thread_rouse(each);
        set &= ~wanted_by(each);
    }
}

int signal_post(struct thread *thread, const struct signal_info *info)
{
    uint64_t bit = SIGNAL_BIT(info->number), *pending = pending_for(thread);
    const struct thread *judge = thread ? thread : thread_after(NULL);
    if ((bit & signals_harmless() & ~judge->blocked) ||
        (*pending & bit && info->number < FIRST_REAL_TIME))
        return 0;
    if (queued < MAX_QUEUED_SIGNALS)
        queue[queued++] = (struct entry){thread, *info};
    else if (info->number >= FIRST_REAL_TIME && info->code != SI_USER)
        return -EAGAIN;
    *pending |= bit;
    if (!thread)
        rouse_a_taker(bit);
    else if (bit & wanted_by(thread))
        thread_rouse(thread);
    return 0;
}

/* They have no details, so they take no room in the queue from the program's own. */
void signals_from_linux(uint64_t set)
{
    set &= is_independent() ? SIGNAL_BIT(SIGCHLD) : ~NEVER_FROM_LINUX;
    set &= ~process_pending & ~(signals_harmless() & ~thread_after(NULL)->blocked);
    process_pending |= set;
    rouse_a_taker(set);
}

void posix_raise(int signal)
{
    struct signal_info info = {.number = signal, .sender = process_id};
    info.uid = (int32_t)posix_process.uid;
    if (!this_thread()->child)
        signal_post(this_thread(), &info);
}

struct signal_info *signal_of_timer(int timer)
{
    for (unsigned i = 0; i < queued; i++)
        if (queue[i].info.code == SI_TIMER && queue[i].info.timer == timer)
            return &queue[i].info;
    return NULL;
}

static struct entry *find(const struct thread *thread, int number)
{
    for (unsigned i = 0; i < queued; i++)
        if (queue[i].thread == thread && queue[i].info.number == number)
            return &queue[i];
    return NULL;
}

static void remove_entry(struct entry *entry)
{
    memmove(entry, entry + 1, (size_t)(queue + --queued - entry) * sizeof *entry);
}

bool signal_take(struct thread *self, uint64_t set, struct signal_info *info)
{
    struct thread *owner = self->pending & set ? self : NULL;
    set &= *pending_for(owner);
    if (!set)
        return false;
    int number = __builtin_ctzll(set & FAULTS ? set & FAULTS : set) + 1;
    struct entry *entry = find(owner, number);
    *info = entry ? entry->info : (struct signal_info){.number = number};
    if (entry)
        remove_entry(entry);
    if (!find(owner, number))
        *pending_for(owner) &= ~SIGNAL_BIT(number);
    return true;
}

void signals_discard(uint64_t set)
{
    for (unsigned i = queued; i--;)
        if (SIGNAL_BIT(queue[i].info.number) & set)
            remove_entry(&queue[i]);
    process_pending &= ~set;
    for_each_thread (each)
        each->pending &= ~set;
}

void signals_block(struct thread *self, uint64_t set)
{
    self->blocked = set & ~UNBLOCKABLE;
    if (process_pending & set)
        rouse_a_taker(process_pending & set);
}

bool signals_interrupt(struct thread *self, bool may_interrupt)
{
    uint64_t due = signals_pending(self) & ~self->blocked & ~signals_harmless();
    if (!due)
        return false;
    struct signal_info info;
    if (signal_take(self, due & ~program_actions.handled, &info))
        program_end(0, info.number);
    if (!may_interrupt || self->child)
        return false;
    if (!(self->pending & due) && signal_take(self, due, &info))
        signal_post(self, &info);
    return true;
}

void signals_leave(struct thread *self)
{
    for (unsigned i = queued; i--;)
        if (queue[i].thread == self)
            remove_entry(&queue[i]);
    rouse_a_taker(process_pending);
}

void signals_fall_silent(struct thread *self)
{
    signals_discard(UINT64_MAX);
    /* What was written behind may yet break a pipe, which files_finish reports in its own way. */
    self->blocked |= program_actions.handled | FROM_ERRORS;
    for_each_thread (each)
        if (each != self) {
            each->blocked = UINT64_MAX;
            each->awaited = 0;
        }
}
