/* The system calls that set actions and masks, and that send and await signals. */
#include <sys/syscall.h>
#include <time.h>

#include "lib/posix/calls.h"
#include "lib/posix/children.h"
#include "lib/posix/clock.h"
#include "lib/posix/files/buffers.h"
#include "lib/posix/signals.h"
#include "lib/posix/spawn.h"
#include "lib/posix/wait.h"

static bool is_signal(int number)
{
    return number >= 1 && number <= SIGNALS;
}

static int read_set(uint64_t *set, uint64_t address, uint64_t bytes)
{
    return bytes == sizeof *set ? user_read(set, address, sizeof *set) : -EINVAL;
}

CALL(rt_sigaction)
{
    struct thread *self = this_thread();
    struct actions *actions = self->child ? child_actions(self) : &program_actions;
    int number = (int)a[0];
    if (a[3] != sizeof(uint64_t) || !is_signal(number) ||
        (a[1] && SIGNAL_BIT(number) & UNBLOCKABLE))
        return -EINVAL;
    struct action old = actions->of[number - 1], action;
    if (a[1]) {
        int status = user_read(&action, a[1], sizeof action);
        if (status < 0)
            return status;
        action.mask &= ~UNBLOCKABLE;
        action_set(actions, number, &action);
        if (!self->child && SIGNAL_BIT(number) & signals_harmless())
            signals_discard(SIGNAL_BIT(number));
    }
    return a[2] ? user_write(a[2], &old, sizeof old) : 0;
}

CALL(rt_sigprocmask)
{
    struct thread *self = this_thread();
    uint64_t old = self->child ? *child_blocked(self) : self->blocked, set;
    int how = (int)a[0];
    if (a[3] != sizeof set)
        return -EINVAL;
    if (a[1]) {
        int status = user_read(&set, a[1], sizeof set);
        if (status < 0 || how < SIG_BLOCK || how > SIG_SETMASK)
            return status < 0 ? status : -EINVAL;
        set = how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set;
        if (self->child)
            *child_blocked(self) = set & ~UNBLOCKABLE;
        else
            signals_block(self, set);
    }
    return a[2] ? user_write(a[2], &old, sizeof old) : 0;
}

CALL(rt_sigpending)
{
    uint64_t set = signals_pending(this_thread()) & this_thread()->blocked;
    return a[1] > sizeof set ? -EINVAL : user_write(a[0], &set, a[1]);
}

int posix_mask_for_call(uint64_t address, uint64_t bytes)
{
    struct thread *self = this_thread();
    uint64_t set;
    int status = address ? read_set(&set, address, bytes) : 0;
    if (!status && address) {
        self->blocked_after_call = self->blocked;
        self->has_mask_for_call = true;
        signals_block(self, set);
    }
    return status;
}

CALL(rt_sigsuspend)
{
    int status = a[0] ? posix_mask_for_call(a[0], a[1]) : -EFAULT;
    if (status < 0)
        return status;
    wait_within(NULL, NULL, BH_NEVER);
    return -EINTR;
}

static bool has_awaited(void *thread)
{
    return signals_pending(thread) & ((struct thread *)thread)->awaited;
}

CALL(rt_sigtimedwait)
{
    struct thread *self = this_thread();
    uint64_t set, deadline_ns = BH_NEVER;
    int status = read_set(&set, a[0], a[3]);
    if (!status && a[2])
        status = read_deadline(&deadline_ns, a[2], CLOCK_MONOTONIC, false);
    if (status < 0)
        return status;
    self->awaited = set &= ~UNBLOCKABLE;
    status = wait_within(has_awaited, self, deadline_ns);
    self->awaited = 0;
    union {
        siginfo_t whole;
        struct signal_info info;
    } taken = {0};
    if (!signal_take(self, set, &taken.info))
        return status == -ETIME ? -EAGAIN : -EINTR;
    status = a[1] ? user_write(a[1], &taken, sizeof taken) : 0;
    return status < 0 ? status : taken.info.number;
}

/* To a thread of the program, or with 0 to all of it. The details are at `address`, if not 0. */
static long send_within(int id, int number, int code, uint64_t address)
{
    struct thread *self = this_thread(), *thread = id ? thread_with_id(id) : NULL;
    struct signal_info info = {.code = code, .sender = process_id};
    info.uid = (int32_t)posix_process.uid;
    int status = address ? user_read(&info, address, sizeof info) : 0;
    if (status < 0 || (number && !is_signal(number)))
        return status < 0 ? status : -EINVAL;
    if (self->child && id == child_id(self))
        return number && !(SIGNAL_BIT(number) & signals_harmless()) ? child_exit(self, 0, number)
                                                                    : 0;
    if (id && !thread)
        return -ESRCH;
    info.number = number;
    return number ? signal_post(thread, &info) : 0;
}

CALL(kill)
{
    int id = (int)a[0];
    if (id == process_id)
        return send_within(0, (int)a[1], SI_USER, 0);
    if (this_thread()->child && id == child_id(this_thread()))
        return send_within(id, (int)a[1], SI_USER, 0);
    if (child_has_ended(id))
        return 0;
    return settle() ?: ask_linux(BH_IO_CALL(SYS_kill, BH_IO_ZERO, 0, a[0], a[1]), false);
}

CALL(tkill)
{
    return (int)a[0] > 0 ? send_within((int)a[0], (int)a[1], SI_TKILL, 0) : -EINVAL;
}

CALL(tgkill)
{
    if ((int)a[0] <= 0)
        return -EINVAL;
    if ((int)a[0] == call_getpid(a))
        return call_tkill(a + 1);
    return settle() ?: ask_linux(BH_IO_CALL(SYS_tgkill, BH_IO_ZERO, 0, a[0], a[1], a[2]), false);
}

static long queue_within(int process, int id, int number, uint64_t address)
{
    if (process != process_id) {
        posix_unsupported("sigqueue to another process");
        return -ENOSYS;
    }
    return address ? send_within(id, number, SI_QUEUE, address) : -EFAULT;
}

CALL(rt_sigqueueinfo)
{
    return queue_within((int)a[0], 0, (int)a[1], a[2]);
}

CALL(rt_tgsigqueueinfo)
{
    return (int)a[1] > 0 ? queue_within((int)a[0], (int)a[1], (int)a[2], a[3]) : -EINVAL;
}
