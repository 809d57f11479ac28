/* What the program learns of its machine and its limits, and its random numbers. */
#include <sched.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "bulkhead_posix.h"
#include "lib/posix/calls.h"
#include "lib/posix/files/files.h"
#include "lib/posix/memory.h"
#include "lib/posix/settings.h"
#include "lib/posix/signals.h"
#include "lib/posix/spawn.h"
#include "lib/posix/wait.h"

/* musl's struct sysinfo has more at its end. */
enum { LINUX_SYSINFO_BYTES = 112, MOST_RANDOM_BYTES = 1 << 20, LAST_FIXED_PRIORITY = 99 };

CALL(uname)
{
    struct utsname names = {0};
    strcpy(names.sysname, "Linux");
    strcpy(names.nodename, "enclave");
    strcpy(names.release, "6.1.0-bulkhead"); /* whose system calls these are */
    strcpy(names.version, "#1");
    strcpy(names.machine, "aarch64");
    strcpy(names.domainname, "(none)");
    return user_write(a[0], &names, sizeof names);
}

CALL(sysinfo)
{
    struct sysinfo info = {
        .uptime = bh_now_ns() / BH_SECOND,
        .totalram = settings->memory_bytes,
        .freeram = memory_free_bytes(),
        .procs = (unsigned short)thread_count(),
        .mem_unit = 1,
    };
    return user_write(a[0], &info, LINUX_SYSINFO_BYTES);
}

static struct rlimit limit_of(unsigned resource)
{
    rlim_t most = resource == RLIMIT_DATA || resource == RLIMIT_RSS ? settings->memory_bytes
                  : resource == RLIMIT_STACK                        ? USER_STACK_BYTES
                  : resource == RLIMIT_NOFILE                       ? files_limit()
                  : resource == RLIMIT_NPROC                        ? settings->threads - 1
                  : resource == RLIMIT_SIGPENDING                   ? MAX_QUEUED_SIGNALS
                  : resource == RLIMIT_CORE                         ? 0
                                                                    : RLIM_INFINITY;
    return (struct rlimit){most, most};
}

/* A limit can be lowered and read back, but only the rules' are enforced. */
CALL(prlimit64)
{
    static struct rlimit changed[RLIM_NLIMITS];
    static uint32_t is_changed;
    unsigned resource = (unsigned)a[1];
    if ((int)a[0] && (int)a[0] != process_id)
        return -EPERM;
    if (resource >= RLIM_NLIMITS)
        return -EINVAL;
    struct rlimit old = is_changed >> resource & 1 ? changed[resource] : limit_of(resource), limit;
    if (a[2]) {
        int status = user_read(&limit, a[2], sizeof limit);
        if (status < 0)
            return status;
        if (limit.rlim_cur > limit.rlim_max || limit.rlim_max > old.rlim_max)
            return limit.rlim_cur > limit.rlim_max ? -EINVAL : -EPERM;
        changed[resource] = limit;
        is_changed |= 1U << resource;
    }
    return a[3] ? user_write(a[3], &old, sizeof old) : 0;
}

CALL(getrlimit)
{
    return call_prlimit64((uint64_t[]){0, a[0], 0, a[1]});
}

CALL(setrlimit)
{
    return call_prlimit64((uint64_t[]){0, a[0], a[1], 0});
}

CALL(getrandom)
{
    uint64_t bytes = lesser(a[1], MOST_RANDOM_BYTES);
    if ((unsigned)a[2] & ~(unsigned)(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE))
        return -EINVAL;
    int status = user_touch(a[0], bytes, true);
    if (status < 0)
        return status;
    bh_random((void *)a[0], bytes);
    return (long)bytes;
}

CALL(prctl)
{
    struct thread *self = this_thread();
    char name[sizeof self->name] = {0};
    long length;
    switch ((int)a[0]) {
    case BH_PR_SET_TIMEOUT:
        return timeout_set((long)a[1], a[2]);
    case PR_SET_NAME:
        length = user_string(name, a[1], sizeof name - 1);
        if (length < 0 && length != -ENAMETOOLONG)
            return length;
        memcpy(self->name, name, sizeof name);
        return 0;
    case PR_GET_NAME:
        return user_write(a[1], self->name, sizeof self->name);
    default:
        return -EINVAL;
    }
}

/* The call has no way to fail, so without a sound answer the program is an orphan. */
CALL(getppid)
{
    if (this_thread()->child)
        return process_id;
    long id = ask_linux(BH_IO_CALL(SYS_getppid, BH_IO_COUNT, LAST_LINUX_ID, 0), false);
    return id < 0 ? 1 : id;
}

CALL(getcpu)
{
    unsigned core = this_thread()->core, node = 0;
    int status = a[0] ? user_write(a[0], &core, sizeof core) : 0;
    return !status && a[1] ? user_write(a[1], &node, sizeof node) : status;
}

static bool is_own(uint64_t id)
{
    return !(int)id || thread_with_id((int)id);
}

CALL(sched_getaffinity)
{
    uint64_t cores = settings->cores;
    if (!is_own(a[0]) || !(unsigned)a[1] || a[1] % sizeof cores)
        return is_own(a[0]) ? -EINVAL : -ESRCH;
    int status = user_write(a[2], &cores, sizeof cores);
    return status < 0 ? status : (long)sizeof cores;
}

/* Every thread is SCHED_OTHER to the program. Its real priority is the rules' to give. */
CALL(sched_getscheduler)
{
    return is_own(a[0]) ? SCHED_OTHER : -ESRCH;
}

CALL(sched_getparam)
{
    return is_own(a[0]) ? user_write(a[1], &(int){0}, sizeof(int)) : -ESRCH;
}

CALL(sched_setscheduler)
{
    return !is_own(a[0]) ? -ESRCH : (int)a[1] == SCHED_OTHER ? 0 : -EPERM;
}

CALL(sched_get_priority_min)
{
    return (int)a[0] == SCHED_FIFO || (int)a[0] == SCHED_RR;
}

CALL(sched_get_priority_max)
{
    return call_sched_get_priority_min(a) * LAST_FIXED_PRIORITY;
}
