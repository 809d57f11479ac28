/* Signals. Linux cannot send the client anywhere, so the launcher catches each one, and the runtime
 * calls the handler that the client itself chose, at its next system call or wait. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "lib/client/client.h"
#include "lib/speed.h"

enum { SIGNALS = 64 };

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

struct kernel_action {
    uintptr_t handler;
    uint64_t flags, restorer, mask;
};

static struct kernel_action actions[SIGNALS + 1];
static uint64_t caught, blocked, blocked_in_linux;

static long set_action(unsigned signal, struct kernel_action action)
{
    enum exchange_disposition disposition = action.handler == (uintptr_t)SIG_DFL ? EXCHANGE_DEFAULT
                                            : action.handler == (uintptr_t)SIG_IGN ? EXCHANGE_IGNORE
                                                                                   : EXCHANGE_CATCH;
    /* Linux may refuse a handler, but has no say in whether one is taken away. */
    if (ask(EXCHANGE_SIGNAL, signal, disposition, 0) &&
        (disposition == EXCHANGE_CATCH || !(caught & SIGNAL_BIT(signal))))
        return -EINVAL;
    actions[signal] = action;
    caught =
        disposition == EXCHANGE_CATCH ? caught | SIGNAL_BIT(signal) : caught & ~SIGNAL_BIT(signal);
    return 0;
}

long signal_action(const uint64_t *arguments)
{
    uint64_t signal = (uint32_t)arguments[0];
    const struct kernel_action *new = (const struct kernel_action *)arguments[1];
    struct kernel_action *old = (struct kernel_action *)arguments[2];
    if (signal < 1 || signal > SIGNALS)
        return -EINVAL;
    if ((new && !is_own(new, sizeof *new, false)) || (old && !is_own(old, sizeof *old, true)))
        return -EFAULT;
    struct kernel_action before = actions[signal];
    long result = new ? set_action((unsigned)signal, *new) : 0;
    if (old && !result)
        *old = before;
    return result;
}

/* Linux has to know too, for the signals that would stop or end the launcher. */
static void block(uint64_t mask)
{
    blocked = mask;
    if (mask == blocked_in_linux)
        return;
    blocked_in_linux = mask;
    forward(SYS_rt_sigprocmask, (uint64_t[]){SIG_SETMASK, (uintptr_t)&mask, 0, sizeof mask});
}

long signal_mask(const uint64_t *arguments)
{
    uint64_t how = (uint32_t)arguments[0], before = blocked;
    const uint64_t *new = (const uint64_t *)arguments[1];
    uint64_t *old = (uint64_t *)arguments[2];
    if ((new && !is_own(new, sizeof *new, false)) || (old && !is_own(old, sizeof *old, true)))
        return -EFAULT;
    if (new &&how > SIG_SETMASK)
        return -EINVAL;
    if (new)
        block(how == SIG_BLOCK ? before | *new : how == SIG_UNBLOCK ? before & ~*new : *new);
    if (old)
        *old = before;
    return 0;
}

uint64_t heeded_signals(void)
{
    return caught & ~blocked;
}

/* All others are blocked meanwhile: the monitor keeps the way back from only two system calls. */
static APART enum delivery deliver(uint64_t due)
{
    enum delivery delivery = DELIVERED_RESTARTING;
    for (; due; due &= due - 1) {
        unsigned signal = (unsigned)__builtin_ctzll(due) + 1;
        struct kernel_action action = actions[signal];
        uint64_t before = blocked;
        if (!(caught & SIGNAL_BIT(signal))) /* An earlier handler has changed that. */
            continue;
        __atomic_fetch_and(&EXCHANGE->signals, ~SIGNAL_BIT(signal), __ATOMIC_RELAXED);
        blocked = UINT64_MAX;
        if (action.flags & SA_RESETHAND)
            set_action(signal, (struct kernel_action){0});
        siginfo_t info = {.si_signo = (int)signal};
        ((void (*)(int, siginfo_t *, void *))action.handler)((int)signal, &info, NULL);
        block(before);
        if (!(action.flags & SA_RESTART))
            delivery = DELIVERED_INTERRUPTING;
    }
    return delivery;
}

enum delivery deliver_signals(void)
{
    uint64_t due = __atomic_load_n(&EXCHANGE->signals, __ATOMIC_RELAXED) & heeded_signals();
    return RARELY(due) ? deliver(due) : DELIVERED_NONE;
}
