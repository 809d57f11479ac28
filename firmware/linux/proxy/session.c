/* The process as the enclave's stand-in: what it was started with, its signals and its end. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proxy.h"

static struct bulkhead_claim served;
static struct bh_proxy_process inherited;
static char *const *arguments;
static int errors = STDERR_FILENO;

void session_fail(const char *what)
{
    dprintf(errors, "bulkhead-proxy: %s: %s: %s\n", served.program, what, strerror(errno));
    _exit(STATUS_PROXY_FAILED);
}

int lift_descriptor_limit(struct rlimit *old)
{
    enum { NEEDED = FIRST_SPARE + BH_PROXY_DESCRIPTORS + 1 };
    getrlimit(RLIMIT_NOFILE, old);
    struct rlimit lifted = {NEEDED, old->rlim_max > NEEDED ? old->rlim_max : NEEDED};
    if (old->rlim_cur > BH_PROXY_DESCRIPTORS)
        old->rlim_cur = BH_PROXY_DESCRIPTORS;
    return (int)syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &lifted, NULL);
}

static void note_descriptors(void)
{
    static struct pollfd all[BH_PROXY_DESCRIPTORS];
    for (int descriptor = 0; descriptor < BH_PROXY_DESCRIPTORS; descriptor++)
        all[descriptor].fd = descriptor;
    if (poll(all, BH_PROXY_DESCRIPTORS, 0) < 0)
        session_fail("listing descriptors");
    for (int descriptor = 0; descriptor < BH_PROXY_DESCRIPTORS; descriptor++)
        if (!(all[descriptor].revents & POLLNVAL))
            inherited.open_descriptors[descriptor / 64] |= UINT64_C(1) << descriptor % 64;
}

static uint64_t bit_of(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* Those that stop a process are left to stop this one. */
static void catch_signals(sigset_t *caught)
{
    sigset_t blocked;
    sigfillset(caught);
    sigdelset(caught, SIGTSTP);
    sigdelset(caught, SIGTTIN);
    sigdelset(caught, SIGTTOU);
    sigprocmask(SIG_BLOCK, caught, &blocked);
    for (int signal = 1; signal <= BH_PROXY_SIGNALS; signal++) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            inherited.ignored_signals |= bit_of(signal);
        if (sigismember(&blocked, signal) == 1)
            inherited.blocked_signals |= bit_of(signal);
    }
}

static void suffer(int signal)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

_Noreturn static void pass_on_signals(sigset_t *caught)
{
    sigdelset(caught, CANCEL_SIGNAL);
    for (;;) {
        int signal = sigwaitinfo(caught, NULL);
        if (signal > 0 && LOAD(control->takes_signals)) {
            while (!calls_pass_signal(signal))
                usleep(10000);
        } else if (signal > 0 && !(inherited.blocked_signals & bit_of(signal))) {
            suffer(signal);
        }
    }
}

void session_serve(int portal, const struct bulkhead_claim *claim, char *const words[], bool is_run)
{
    served = *claim;
    arguments = words;
    inherited.is_run = is_run;
    char name[sizeof "io:" + BH_NAME_BYTES];
    snprintf(name, sizeof name, "io:%s", served.program);
    prctl(PR_SET_NAME, name);

    module_leave();
    struct rlimit limit;
    if (lift_descriptor_limit(&limit) < 0 || dup3(portal, PORTAL, O_CLOEXEC) < 0)
        session_fail("descriptors above the enclave's");
    close(portal);
    errors = dup3(STDERR_FILENO, OWN_ERRORS, O_CLOEXEC);
    note_descriptors();
    inherited.umask = umask(0);
    umask(inherited.umask);

    sigset_t caught;
    catch_signals(&caught);
    portal_prepare(served.most_pages);
    syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    calls_start();
    portal_lend_first();
    pass_on_signals(&caught);
}

void session_end(void)
{
    static pthread_mutex_t only_one = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&only_one);
    if (errno != ENOLINK)
        session_fail("waiting for the enclave");
    uint32_t ending = LOAD(control->ending), status = control->status;
    if (!inherited.is_run)
        _exit(0);
    if (ending == BH_PROXY_EXITED)
        _exit((int)status);
    if (ending == BH_PROXY_SIGNALLED && status >= 1 && status <= BH_PROXY_SIGNALS) {
        prctl(PR_SET_DUMPABLE, 0); /* A core of the proxy would say nothing of the enclave. */
        sigaction((int)status, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        suffer((int)status);
        _exit(128 + (int)status);
    }
    dprintf(errors, "bulkhead-proxy: %s ended without giving a status; the trace says why\n",
            served.program);
    _exit(STATUS_PROXY_FAILED);
}

static bool append(char *const texts[], uint32_t *count, char *text, size_t capacity, size_t *bytes)
{
    for (*count = 0; texts[*count]; ++*count) {
        size_t more = strlen(texts[*count]) + 1;
        if (more > capacity - *bytes)
            return false;
        memcpy(text + *bytes, texts[*count], more);
        *bytes += more;
    }
    return true;
}

int64_t session_describe(struct bh_proxy_process *process, char *text, size_t capacity)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *process = inherited;
    process->real_time_ns = (uint64_t)now.tv_sec * BH_SECOND + (uint64_t)now.tv_nsec;
    process->pid = (uint32_t)getpid();
    process->parent_pid = (uint32_t)getppid();
    process->uid = getuid();
    process->effective_uid = geteuid();
    process->gid = getgid();
    process->effective_gid = getegid();
    size_t bytes = 0;
    bool fits = append(arguments, &process->argument_count, text, capacity, &bytes) &&
                append(environ, &process->variable_count, text, capacity, &bytes);
    return fits ? (int64_t)bytes : -E2BIG;
}
