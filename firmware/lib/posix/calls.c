/* From an upcall to the code that serves it. */
#include "lib/posix/calls.h"

#include <sys/syscall.h>

#include "lib/posix/files/files.h"
#include "lib/posix/spawn.h"
#include "lib/posix/wait.h"

enum { EC_SVC64 = 0x15, CALL_NUMBER_REGISTER = 8 };

static bool serve_in_core(uint64_t number, const uint64_t *a, long *result)
{
    switch (number) {
#define CASE(name)                                                                                 \
    case SYS_##name:                                                                               \
        *result = call_##name(a);                                                                  \
        return true;
        EACH_CALL(CASE)
    /* Nothing is ever paged out. */
    case SYS_munlock:
    case SYS_mlockall:
    case SYS_munlockall:
        *result = 0;
        return true;
    /* The C libraries try these unasked, and do without. */
    case SYS_rseq:
    case SYS_clone3:
    case SYS_membarrier:
        *result = -ENOSYS;
        return true;
    default:
        return false;
    }
}

static void system_call(struct thread *self)
{
    uint64_t *x = self->context.frame.x, number = (uint32_t)x[CALL_NUMBER_REGISTER];
    long result;
    self->call = number;
    self->call_deadline_ns = self->restart_deadline_ns;
    self->restart_deadline_ns = 0;
    self->own_deadline_ns = 0;
    if (!(self->child && child_call(self, number, x, &result)) &&
        !serve_in_core(number, x, &result)) {
        if (!files_call((long)number, x, &result)) {
            log_unsupported_call(number, "");
            result = -ENOSYS;
        }
        rouse_the_ready();
    }
    if ((result == -ERESTARTSYS || result == -ERESTARTNOINTR) && number != SYS_rt_sigreturn)
        self->restart = (int)-result;
    else
        x[0] = (uint64_t)result;
}

/* From entry.S. With no syndrome, another thread has had this one interrupted. */
__attribute__((used)) void upcall(struct thread *self)
{
    runtime_lock();
    if (ESR_EC(self->context.frame.syndrome) == EC_SVC64)
        system_call(self);
    else if (self->context.frame.syndrome)
        signals_fault(self);
    thread_leave(self);
}
