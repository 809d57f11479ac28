#include "lib/posix/children.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/posix/calls.h"
#include "lib/posix/clock.h"
#include "lib/posix/files/buffers.h"
#include "lib/posix/files/request.h"
#include "lib/posix/signals.h"
#include "lib/posix/wait.h"

enum { MAX_CHILDREN = 128, STATUS_CONTINUED = 0xffff, STATUS_STOPPED = 0x7f, STATUS_CORE = 0x80 };
enum { SECOND_US = 1000000 };

/* What wait4 fills in. */
struct report {
    int status;
    long usage[LINUX_RUSAGE_BYTES / sizeof(long)];
};

static struct record {
    int id, status; /* the status is known only for an id that is not Linux's */
} records[MAX_CHILDREN];
static unsigned recorded, reserved;

static struct record *record_of(long id)
{
    for (unsigned i = 0; i < recorded; i++)
        if (records[i].id == id)
            return &records[i];
    return NULL;
}

bool children_reserve(void)
{
    bool has_room = recorded + reserved < MAX_CHILDREN;
    reserved += has_room;
    return has_room;
}

static void add(int id, int status)
{
    records[recorded++] = (struct record){id, status};
    reserved--;
}

bool children_add_started(long id)
{
    bool is_new = id > 1 && id <= LAST_LINUX_ID && id != process_id && !record_of(id);
    if (is_new)
        add((int)id, 0);
    return is_new;
}

void children_add_ended(int id, int wait_status)
{
    add(id, wait_status);
    int signal = WTERMSIG(wait_status);
    signal_post(NULL, &(struct signal_info){.number = SIGCHLD,
                                            .code = signal ? CLD_KILLED : CLD_EXITED,
                                            .sender = id,
                                            .value = signal ? signal : WEXITSTATUS(wait_status)});
}

bool child_has_ended(int id)
{
    return id > LAST_LINUX_ID && record_of(id);
}

static bool can_be(int status, unsigned options)
{
    int low = status & 0xff, high = status >> 8;
    if (status == STATUS_CONTINUED)
        return options & WCONTINUED;
    if (low == STATUS_STOPPED)
        return options & WUNTRACED && high >= 1 && high <= SIGNALS;
    int signal = low & ~STATUS_CORE;
    return low ? !high && signal >= 1 && signal <= SIGNALS : high >= 0 && high <= 0xff;
}

/* Two times, each in seconds and microseconds, and then counts. */
static bool can_have_used(const long *usage)
{
    for (size_t i = 0; i < LINUX_RUSAGE_BYTES / sizeof *usage; i++)
        if (usage[i] < 0)
            return false;
    return usage[1] < SECOND_US && usage[3] < SECOND_US;
}

static long ask_for_report(int id, unsigned options, struct report *report)
{
    struct bh_arena arena;
    int status = open_arena(&arena, sizeof *report);
    if (status < 0)
        return status;
    struct report *shared = bh_arena_push(&arena, sizeof *shared);
    struct bh_io_op op =
        BH_IO_CALL(SYS_wait4, BH_IO_COUNT, LAST_LINUX_ID, (uint64_t)id, 0, options);
    bh_io_point(&op, 1, &shared->status, sizeof shared->status);
    bh_io_point(&op, 3, shared->usage, sizeof shared->usage);
    long result = ask_linux(op, !(options & WNOHANG));
    *report = *shared;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that only the copy is read from here on */
    bh_arena_close(&arena);

    bool is_sound = result ? record_of(result) && (id <= 0 || result == id) &&
                                 can_be(report->status, options) && can_have_used(report->usage)
                           : options & WNOHANG;
    return result < 0 || is_sound ? result : report_lie("a child's ending");
}

static long reap(int id, unsigned options, struct report *report)
{
    int status = settle();
    if (status < 0)
        return status;
    if (!recorded || (id > 0 && !record_of(id)))
        return -ECHILD;
    long found = 0;
    for (unsigned i = 0; i < recorded && !found; i++)
        if (records[i].id > LAST_LINUX_ID && (id <= 0 || records[i].id == id)) {
            *report = (struct report){.status = records[i].status};
            found = records[i].id;
        }
    if (!found)
        found = ask_for_report(id, options, report);
    if (found > 0 && (report->status & STATUS_STOPPED) != STATUS_STOPPED) {
        *record_of(found) = records[recorded - 1];
        recorded--;
    }
    return found;
}

CALL(wait4)
{
    unsigned options = (unsigned)a[2] & ~(unsigned)(__WALL | __WNOTHREAD);
    if (options & ~(unsigned)(WNOHANG | WUNTRACED | WCONTINUED))
        return -EINVAL;
    struct report report;
    long id = reap((int)a[0], options, &report);
    int status = id > 0 && a[1] ? user_write(a[1], &report.status, sizeof report.status) : 0;
    if (!status && id > 0 && a[3])
        status = user_write(a[3], report.usage, sizeof report.usage);
    return status < 0 ? status : id;
}

CALL(waitid)
{
    int kind = (int)a[0], wanted = (int)a[1];
    unsigned options = (unsigned)a[3];
    if (kind < P_ALL || kind > P_PGID || (kind != P_ALL && wanted < (kind == P_PID)))
        return -EINVAL;
    if ((options & ~(unsigned)(WNOHANG | WSTOPPED | WCONTINUED)) != WEXITED) {
        posix_unsupported("waitid with these options");
        return -ENOSYS;
    }
    struct report report = {0};
    long id = reap(kind == P_ALL   ? -1
                   : kind == P_PID ? wanted
                                   : -wanted,
                   options & ~(unsigned)WEXITED, &report);
    if (id < 0)
        return id;
    int how = report.status;
    siginfo_t info = {0};
    if (id) {
        info.si_signo = SIGCHLD;
        info.si_pid = (int)id;
        info.si_uid = posix_process.uid;
        info.si_code = WIFEXITED(how)      ? CLD_EXITED
                       : WIFCONTINUED(how) ? CLD_CONTINUED
                       : WIFSTOPPED(how)   ? CLD_STOPPED
                       : WCOREDUMP(how)    ? CLD_DUMPED
                                           : CLD_KILLED;
        info.si_status = WIFCONTINUED(how)  ? SIGCONT
                         : WIFSIGNALED(how) ? WTERMSIG(how)
                                            : WEXITSTATUS(how);
    }
    int status = a[2] ? user_write(a[2], &info, sizeof info) : 0;
    return !status && id && a[4] ? user_write(a[4], report.usage, sizeof report.usage) : status;
}
