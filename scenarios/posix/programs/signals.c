/* Signals, timers and clocks. */
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "check.h"

static volatile sig_atomic_t count, values[4], was_blocked;
static siginfo_t last;
static char *volatile handler_stack;
static char other_stack[1 << 16];
static sigjmp_buf escape;
static int ends[2];

static void note(int number, siginfo_t *info, void *context)
{
    (void)context;
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    was_blocked = sigismember(&blocked, number);
    handler_stack = __builtin_frame_address(0);
    last = *info;
    values[count++ % 4] = info->si_value.sival_int;
    __asm__ volatile("movi v0.16b, #0; movi v16.16b, #0; msr fpcr, xzr" ::: "v0", "v16");
}

static void feed(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    count += (int)write(ends[1], "x", 1);
}

static void skip(int number, siginfo_t *info, void *context)
{
    (void)number;
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    last = *info;
    machine->pc += 4;
    machine->regs[0] = 99;
}

static void leap(int number, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    siglongjmp(escape, number);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    count = 0;
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags},
              NULL);
}

static sigset_t mask(int how, int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(how, &set, NULL);
    return set;
}

static void alarm_ms(long first_ms, long interval_ms)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, interval_ms * 1000}, {0, first_ms * 1000}},
              NULL);
}

static void actions(void)
{
    struct sigaction old;
    handle(SIGUSR1, note, 0);
    CHECK(kill(getpid(), SIGUSR1) == 0 && count == 1 && was_blocked);
    CHECK(last.si_signo == SIGUSR1 && last.si_code == SI_USER && last.si_pid == getpid());
    handle(SIGUSR1, note, SA_NODEFER | (int)SA_RESETHAND);
    CHECK(syscall(SYS_tgkill, getpid(), gettid(), SIGUSR1) == 0 && count == 1 && !was_blocked);
    CHECK(sigaction(SIGUSR1, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
    FAILS(sigaction(SIGKILL, &old, NULL), EINVAL);
    FAILS(kill(getpid(), 65), EINVAL);
    FAILS(kill(4000000, 0), ESRCH);
    CHECK(raise(SIGCHLD) == 0 && raise(SIGWINCH) == 0);

    handle(SIGPIPE, note, 0);
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    FAILS(write(ends[1], "x", 1), EPIPE);
    CHECK(count == 1 && close(ends[1]) == 0);
}

static void masks(void)
{
    sigset_t pending, none, set = mask(SIG_BLOCK, SIGUSR1);
    sigemptyset(&none);
    handle(SIGUSR1, note, 0);
    CHECK(raise(SIGUSR1) == 0 && raise(SIGUSR1) == 0 && count == 0);
    CHECK(sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1));
    FAILS(sigsuspend(&none), EINTR);
    CHECK(count == 1 && raise(SIGUSR1) == 0 && count == 1);
    FAILS(ppoll(NULL, 0, &(struct timespec){5, 0}, &none), EINTR);
    CHECK(count == 2 && raise(SIGUSR1) == 0 && sigwaitinfo(&set, &last) == SIGUSR1 && count == 2);
    FAILS(sigtimedwait(&set, NULL, &(struct timespec){0, MS}), EAGAIN);
    CHECK(raise(SIGUSR1) == 0 && signal(SIGUSR1, SIG_IGN) != SIG_ERR);
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGUSR1));
    mask(SIG_UNBLOCK, SIGUSR1);

    handle(SIGRTMIN, note, 0);
    mask(SIG_BLOCK, SIGRTMIN);
    for (int i = 1; i <= 3; i++)
        sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i});
    mask(SIG_UNBLOCK, SIGRTMIN);
    CHECK(count == 3 && values[0] == 1 && values[1] == 2 && values[2] == 3);
}

static int descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile char frame[200000];
    frame[0] = 1;
    return depth ? descend(depth - 1) + frame[0] : 0;
}

static void faults(void)
{
    handle(SIGILL, skip, 0);
    register long x0 __asm__("x0") = 0;
    __asm__ volatile("udf #0" : "+r"(x0)::"memory");
    long changed = x0;
    CHECK(changed == 99 && last.si_signo == SIGILL && *(uint32_t *)last.si_addr == 0);
    handle(SIGTRAP, skip, 0);
    __asm__ volatile("brk #0" ::: "x0", "memory");
    CHECK(last.si_signo == SIGTRAP && last.si_code == TRAP_BRKPT);
    handle(SIGSEGV, skip, 0);
    __asm__ volatile("mov x0, #24; ldr x0, [x0]" ::: "x0", "memory");
    CHECK(last.si_signo == SIGSEGV && last.si_addr == (void *)24);
    handle(SIGBUS, skip, 0);
    __asm__ volatile("add x0, sp, #1; ldxr x0, [x0]" ::: "x0", "memory");
    CHECK(last.si_signo == SIGBUS && last.si_code == BUS_ADRALN);

    FAILS(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = 100}, NULL), ENOMEM);
    CHECK(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL) == 0);
    handle(SIGUSR2, note, SA_ONSTACK);
    CHECK(raise(SIGUSR2) == 0 && (size_t)(handler_stack - other_stack) < sizeof other_stack);
    handle(SIGSEGV, leap, SA_ONSTACK);
    int number = sigsetjmp(escape, 1);
    if (!number)
        descend(1000);
    CHECK(number == SIGSEGV);
}

static void alarms(void)
{
    char byte;
    uint64_t first, second, control, toward_zero = 3 << 22;
    handle(SIGALRM, note, 0);
    alarm_ms(2, 2);
    __asm__ volatile("fmov d0, %3; fmov d16, %3; msr fpcr, %3\n"
                     "1: ldr w9, [%4]; cmp w9, #3; b.lt 1b\n"
                     "fmov %0, d0; fmov %1, d16; mrs %2, fpcr; msr fpcr, xzr"
                     : "=&r"(first), "=&r"(second), "=&r"(control)
                     : "r"(toward_zero), "r"(&count)
                     : "x9", "v0", "v16", "cc", "memory");
    alarm_ms(0, 0);
    CHECK(first == toward_zero && second == toward_zero && control == toward_zero);

    /* Again and again, in case the first comes before the wait has begun. */
    CHECK(pipe(ends) == 0);
    alarm_ms(20, 20);
    ssize_t got = read(ends[0], &byte, 1);
    int error = errno;
    struct timespec left;
    bool is_cut_short = nanosleep(&(struct timespec){5, 0}, &left) == -1 && errno == EINTR;
    pause();
    alarm_ms(0, 0);
    CHECK(got == -1 && error == EINTR);
    CHECK(is_cut_short && left.tv_sec > 0 && left.tv_sec <= 5);
    handle(SIGALRM, feed, SA_RESTART);
    alarm_ms(20, 0);
    CHECK(read(ends[0], &byte, 1) == 1 && byte == 'x' && count == 1);
    CHECK(alarm(100) == 0 && alarm(0) == 100);

    timer_t timer;
    struct sigevent event = {.sigev_signo = SIGUSR2, .sigev_value.sival_int = 77};
    sigset_t set = mask(SIG_BLOCK, SIGUSR2);
    struct itimerspec setting = {{0, MS}, after_ms(CLOCK_REALTIME, 2)};
    CHECK(timer_create(CLOCK_REALTIME, &event, &timer) == 0);
    CHECK(timer_settime(timer, TIMER_ABSTIME, &setting, NULL) == 0);
    sleep_ms(20);
    CHECK(sigwaitinfo(&set, &last) == SIGUSR2 && last.si_code == SI_TIMER);
    CHECK(last.si_value.sival_int == 77 && last.si_overrun >= 10 && timer_delete(timer) == 0);
}

static void clocks(void)
{
    int64_t began_ns = now_ns(CLOCK_MONOTONIC), used_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    sleep_ms(50);
    CHECK(now_ns(CLOCK_MONOTONIC) - began_ns >= 50L * MS);
    CHECK(used_ns > 0 && now_ns(CLOCK_PROCESS_CPUTIME_ID) - used_ns < 40L * MS);
    struct timespec until = after_ms(CLOCK_REALTIME, 5), raw;
    CHECK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL) == 0);
    CHECK(syscall(SYS_clock_gettime, CLOCK_REALTIME, &raw) == 0 && raw.tv_sec >= until.tv_sec);
    CHECK(now_ns(CLOCK_REALTIME) >= raw.tv_sec * 1000 * MS + raw.tv_nsec);
    FAILS(clock_gettime(77, &raw), EINVAL);
    FAILS(nanosleep(&(struct timespec){0, 1000L * MS}, NULL), EINVAL);
    uint64_t drawn[2] = {0};
    CHECK(getrandom(drawn, sizeof drawn, 0) == sizeof drawn && drawn[0] != drawn[1]);
}

int main(void)
{
    actions();
    masks();
    faults();
    alarms();
    clocks();
    return finish();
}
