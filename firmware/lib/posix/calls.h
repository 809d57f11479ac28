/* The system calls that the core of the runtime serves. Those on descriptors and paths are in
 * files/. A handler gets the six arguments, and returns the result or a negative errno. */
#pragma once
#include "lib/posix/posix.h"

#define CALL(name) long call_##name(const uint64_t *a __attribute__((unused)))

// clang-format off
#define EACH_CALL(X)                                                                               \
    X(brk) X(mmap) X(munmap) X(mprotect) X(mremap) X(madvise) X(msync) X(mlock)                    \
    X(clone) X(exit) X(exit_group) X(set_tid_address) X(gettid) X(getpid) X(getppid)               \
    X(futex) X(set_robust_list) X(get_robust_list)                                                 \
    X(execve) X(wait4) X(waitid)                                                                   \
    X(rt_sigaction) X(rt_sigprocmask) X(rt_sigpending) X(rt_sigsuspend) X(rt_sigtimedwait)         \
    X(rt_sigreturn) X(sigaltstack) X(kill) X(tkill) X(tgkill) X(rt_sigqueueinfo)                   \
    X(rt_tgsigqueueinfo)                                                                           \
    X(clock_gettime) X(clock_getres) X(gettimeofday) X(clock_nanosleep) X(nanosleep) X(times)      \
    X(getrusage) X(setitimer) X(getitimer) X(timer_create) X(timer_settime) X(timer_gettime)       \
    X(timer_getoverrun) X(timer_delete)                                                            \
    X(uname) X(sysinfo) X(prlimit64) X(getrlimit) X(setrlimit) X(getrandom) X(prctl) X(getcpu)     \
    X(sched_yield) X(sched_getaffinity) X(sched_getscheduler) X(sched_setscheduler)                \
    X(sched_getparam) X(sched_get_priority_min) X(sched_get_priority_max)
// clang-format on

#define DECLARE_CALL(name) CALL(name);
EACH_CALL(DECLARE_CALL)

/* Once a run for each number. */
void log_unsupported_call(uint64_t number, const char *circumstance);
