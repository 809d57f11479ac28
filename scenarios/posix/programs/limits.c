/* Where an enclave differs from a process. The argument names the part to run. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "bulkhead_posix.h"
#include "check.h"

enum { MIB = 1 << 20, RW = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static void *wait_for_ever(void *unused)
{
    pause();
    return unused;
}

static void unsupported(void)
{
    int fd = open("/tmp/code", O_RDWR | O_CREAT, 0600);
    for (int twice = 0; twice < 2; twice++) {
        FAILS(fork(), ENOSYS);
        FAILS(execl("/bin/true", "true", NULL), ENOSYS);
        CHECK(posix_spawn(&(pid_t){0}, "/proc/self/exe", NULL, NULL, environ, environ) == ENOENT);
        FAILS(syscall(SYS_ptrace, 0), ENOSYS);
        FAILS(syscall(SYS_io_uring_setup, 0), ENOSYS);
        FAILS(syscall(9999), ENOSYS);
        FAILS(mmap(NULL, PAGE, RW | PROT_EXEC, PRIVATE, -1, 0), EACCES);
        FAILS(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0), EPERM);
        FAILS(mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0), ENODEV);
    }
    void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
    FAILS(mprotect(page, PAGE, PROT_READ | PROT_EXEC), EACCES);

    pthread_t thread;
    struct rlimit limit;
    rlim_t threads = 1;
    while (pthread_create(&thread, NULL, wait_for_ever, NULL) == 0)
        threads++;
    CHECK(getrlimit(RLIMIT_NPROC, &limit) == 0 && threads == limit.rlim_cur);
}

/* The runtime's program, its stack, its threads, and the portal. */
static void foreign_addresses(void)
{
    const uint64_t addresses[] = {0x10000, 0x1fe000, (320ULL << 30) + 9 * PAGE, 504ULL << 30};
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++) {
        void *at = (void *)addresses[i];
        FAILS(syscall(SYS_uname, at), EFAULT);
        FAILS(write(1, at, 1), EFAULT);
        FAILS(mprotect(at, PAGE, RW), ENOMEM);
        CHECK(mmap(at, PAGE, RW, PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED);
        munmap(at, PAGE);
    }
}

static size_t fill_memory(void)
{
    void **last = NULL;
    size_t mib = 0;
    for (void **block; (block = malloc(MIB)); last = block, mib++)
        *(void **)memset(block, 1, MIB) = last;
    for (void **next; last; last = next) {
        next = *last;
        free(last);
    }
    return mib;
}

static void memory(void)
{
    struct sysinfo info = {0};
    struct rlimit limit = {0};
    struct utsname names;
    CHECK(uname(&names) == 0 && !strcmp(names.nodename, "enclave"));
    CHECK(sysinfo(&info) == 0 && getrlimit(RLIMIT_DATA, &limit) == 0);
    CHECK(limit.rlim_cur == info.totalram * info.mem_unit);
    size_t mib = fill_memory();
    CHECK(errno == ENOMEM && fill_memory() == mib);
    printf("%zu of %lu MiB\n", mib, info.totalram / MIB);
}

static void overcommit(void)
{
    size_t bytes = (size_t)1 << 30;
    volatile char *vast = mmap(NULL, bytes, RW, PRIVATE | MAP_NORESERVE, -1, 0);
    for (size_t at = 0; at < bytes; at += PAGE)
        vast[at] = 1;
}

static volatile sig_atomic_t ticks;

static void tick(int number)
{
    ticks += number == SIGALRM;
}

static int64_t ms_to_time_out(int fd)
{
    char byte;
    int64_t began_ns = now_ns(CLOCK_MONOTONIC);
    bool timed_out = read(fd, &byte, 1) == -1 && errno == ETIMEDOUT;
    return timed_out ? (now_ns(CLOCK_MONOTONIC) - began_ns) / MS : -1;
}

static void timeouts(void)
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    printf("signed: %ld ms\n", ms_to_time_out(ends[0]));
    CHECK(bh_set_timeout(SYS_read, 30L * MS) == 0);
    printf("own: %ld ms\n", ms_to_time_out(ends[0]));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    ualarm(8000, 8000);
    printf("restarted: %ld ms\n", ms_to_time_out(ends[0]));
    ualarm(0, 0);
    CHECK(ticks >= 2 && bh_set_timeout(SYS_read, 0) == 0);
    CHECK(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1 && byte == 'x');
    FAILS(bh_set_timeout(100000, MS), EINVAL);
}

/* The test stops the proxy once the first line is out, and lets it go on two seconds later. */
static void without_linux(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
    bh_set_timeout(SYS_getppid, 20L * MS);
    printf("ready\n");
    fflush(stdout);
    while (getppid() != 1)
        sleep_ms(5);
    int64_t began_ns = now_ns(CLOCK_MONOTONIC);
    ualarm(10000, 10000);
    while (ticks < 10)
        ;
    ualarm(0, 0);
    int64_t ms = (now_ns(CLOCK_MONOTONIC) - began_ns) / MS;
    ualarm(10000, 0);
    bool is_interrupted = kill(1, 0) == -1 && errno == EINTR;
    printf("ten alarms: %ld ms\n", ms);
    CHECK(is_interrupted);
}

/* The test sends the proxy many signals once the first line is out, and SIGUSR1 last. */
static void signalled(void)
{
    sigset_t set;
    struct rlimit limit;
    sigfillset(&set);
    sigprocmask(SIG_BLOCK, &set, NULL);
    printf("ready\n");
    fflush(stdout);
    for (sigemptyset(&set); !sigismember(&set, SIGUSR1); sigpending(&set))
        sleep_ms(10);
    CHECK(sigismember(&set, SIGTERM) && sigismember(&set, 40));
    CHECK(!sigismember(&set, SIGALRM) && !sigismember(&set, SIGSEGV) && !sigismember(&set, SIGBUS));
    rlim_t queued = 0;
    while (sigqueue(getpid(), 40, (union sigval){0}) == 0)
        queued++;
    CHECK(getrlimit(RLIMIT_SIGPENDING, &limit) == 0 && queued == limit.rlim_cur);
}

/* The test gives the proxy a child of its own, which ends first. */
static void stranger(void)
{
    pid_t child;
    char *arguments[] = {"sleep", "100", NULL};
    CHECK(posix_spawn(&child, "/bin/sleep", NULL, NULL, arguments, environ) == 0);
    FAILS(wait(NULL), EIO);
    bh_set_timeout(SYS_wait4, 20L * MS);
    FAILS(wait(NULL), ETIMEDOUT);
    bh_set_timeout(SYS_wait4, 0);
    CHECK(kill(child, SIGKILL) == 0 && wait(NULL) == child);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"unsupported", unsupported}, {"addresses", foreign_addresses},
                 {"memory", memory},           {"overcommit", overcommit},
                 {"timeouts", timeouts},       {"without-linux", without_linux},
                 {"signalled", signalled},     {"stranger", stranger}};
    for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; i++)
        if (!strcmp(argv[1], parts[i].name)) {
            parts[i].run();
            return finish();
        }
    return 2;
}
