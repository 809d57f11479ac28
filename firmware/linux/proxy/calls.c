/* The threads that answer the bell and make the enclave's calls. The thread that takes a call makes
 * it, after seeing to it that another is free. They run ahead of the poll thread, which would
 * otherwise keep a core for the rest of its time slice. */
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proxy.h"

enum { STACK_BYTES = 64 << 10, SPIN_NS = 200000, LOOKS_PER_CLOCK = 1024 };

/* Calls that follow each other closely would leave the rest of Linux nothing of a core. */
enum { STINT_NS = 16000000, REST_US = 200 };

enum { CANCEL_AGAIN_NS = 5000000 };

struct worker {
    pthread_t thread;
    uint64_t tag; /* of the call that it is making */
    timer_t timer;
    pid_t id;
    bool is_cancelled, has_timer;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct worker workers[BH_PROXY_ENTRIES / 2 + 1];
static uint32_t worker_count, free_workers, listeners;

static void on_cancel(int signal)
{
    (void)signal;
}

static void *work(void *argument);

static bool add_worker(void)
{
    if (worker_count == sizeof workers / sizeof *workers)
        return false;
    struct worker *worker = &workers[worker_count];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if ((errno = pthread_create(&worker->thread, &attributes, work, worker)))
        return false;
    /* Without the right to this, calls are only slower. */
    pthread_setschedparam(worker->thread, SCHED_FIFO | SCHED_RESET_ON_FORK,
                          &(struct sched_param){.sched_priority = 1});
    worker_count++;
    free_workers++;
    return true;
}

static bool has_calls(void)
{
    return LOAD(control->call_tail) != LOAD(control->call_head);
}

static void post(uint64_t tag, int64_t result)
{
    struct bh_proxy_answer *answers = page_at(BH_PROXY_ANSWER_PAGE);
    answers[control->answer_tail % BH_PROXY_ENTRIES] = (struct bh_proxy_answer){tag, result};
    STORE(control->answer_tail, control->answer_tail + 1);
}

static void count_listener(int change)
{
    listeners += (uint32_t)change;
    STORE(control->is_listening, listeners > 0);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* The call is made all the same, so that only one that blocks ends with EINTR, as in a process. The
 * signal is repeated, as it may land before the call has begun. */
static void interrupt(struct worker *worker)
{
    static const struct itimerspec again = {{0, CANCEL_AGAIN_NS}, {0, CANCEL_AGAIN_NS}};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = CANCEL_SIGNAL};
    event.sigev_notify_thread_id = worker->id;
    worker->is_cancelled = true;
    pthread_kill(worker->thread, CANCEL_SIGNAL);
    worker->has_timer =
        worker->has_timer || timer_create(CLOCK_MONOTONIC, &event, &worker->timer) == 0;
    if (worker->has_timer)
        timer_settime(worker->timer, 0, &again, NULL);
}

static void cancel(uint64_t tag)
{
    for (struct worker *worker = workers; tag && worker < workers + worker_count; worker++)
        if (worker->tag == tag)
            interrupt(worker);
}

static bool take(struct worker *worker, struct bh_proxy_call *call, bool was_listening)
{
    const struct bh_proxy_call *calls = page_at(BH_PROXY_CALL_PAGE);
    pthread_mutex_lock(&mutex);
    if (was_listening)
        count_listener(-1);
    bool has_one = false;
    while (!has_one && has_calls()) {
        *call = calls[control->call_head % BH_PROXY_ENTRIES];
        STORE(control->call_head, control->call_head + 1);
        if (call->number == BH_PROXY_CANCEL) {
            cancel(call->arguments[0]);
        } else if (free_workers > 1 || add_worker()) {
            has_one = true;
            free_workers--;
            worker->tag = call->tag;
        } else {
            post(call->tag, -EAGAIN);
            ioctl(PORTAL, BULKHEAD_PORTAL_WAKE, 0);
        }
    }
    bool needs_help = has_one && has_calls();
    pthread_mutex_unlock(&mutex);
    if (needs_help)
        ioctl(PORTAL, BULKHEAD_PORTAL_RING, 0);
    return has_one;
}

static int64_t make(struct bh_proxy_call *call)
{
    uint64_t *x = call->arguments;
    switch (call->number) {
    case BH_PROXY_DESCRIBE:
        return session_describe((void *)x[0], (char *)x[1], x[2]);
    case BH_PROXY_SPAWN:
        return spawn_child((void *)x[0], (char *)x[1], x[2], (void *)x[3]);
    case SYS_close_range: /* "All the rest" is not meant to take in the proxy's own. */
        if ((uint32_t)x[0] >= PORTAL && (uint32_t)x[0] <= (uint32_t)x[1])
            return 0;
        x[1] = (uint32_t)x[1] < PORTAL ? x[1] : PORTAL - 1;
        break;
    case SYS_close:
        if ((uint32_t)x[0] >= PORTAL)
            return -EBADF;
        break;
    default:
        break;
    }
    long result = syscall((long)call->number, x[0], x[1], x[2], x[3], x[4], x[5]);
    return result == -1 ? -errno : result;
}

/* It listens from before the answer: on one core the enclave's next call is made within the wake,
 * and needs no interrupt. */
static void answer(struct worker *worker, int64_t result)
{
    pthread_mutex_lock(&mutex);
    count_listener(1);
    post(worker->tag, result);
    bool was_cancelled = worker->is_cancelled;
    if (was_cancelled && worker->has_timer)
        timer_settime(worker->timer, 0, &(struct itimerspec){0}, NULL);
    worker->tag = 0;
    worker->is_cancelled = false;
    free_workers++;
    pthread_mutex_unlock(&mutex);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    /* A signal still on its way is taken in this system call, and not in the enclave's next. */
    if (was_cancelled || !(LOAD(uring->completion_flags) & BH_URING_NO_WAKE))
        ioctl(PORTAL, BULKHEAD_PORTAL_WAKE, 0);
}

static void listen_a_while(uint64_t from_ticks)
{
    do {
        for (int look = 0; look < LOOKS_PER_CLOCK; look++)
            if (has_calls() || portal_has_chores())
                return;
    } while (now_ticks() - from_ticks < ticks_from_ns(SPIN_NS));
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    worker->id = gettid();
    sigset_t cancelling;
    sigemptyset(&cancelling);
    sigaddset(&cancelling, CANCEL_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &cancelling, NULL);
    for (;;) {
        if (ioctl(PORTAL, BULKHEAD_PORTAL_WAIT, 0) < 0 && errno != EINTR)
            session_end();
        portal_do_chores();
        struct bh_proxy_call call;
        uint64_t rest_ticks = 0;
        for (bool listens = false; take(worker, &call, listens); listens = true) {
            answer(worker, make(&call));
            uint64_t now = now_ticks();
            if (now > rest_ticks) {
                if (rest_ticks && (has_calls() || LOAD(control->is_spinning)))
                    usleep(REST_US);
                rest_ticks = now + ticks_from_ns(STINT_NS);
            }
            if (LOAD(control->is_spinning))
                listen_a_while(now);
            portal_do_chores();
        }
    }
}

void calls_start(void)
{
    sigaction(CANCEL_SIGNAL, &(struct sigaction){.sa_handler = on_cancel}, NULL);
    pthread_mutex_lock(&mutex);
    /* Two, so that the first call does not wait for a thread to be made. */
    if (!add_worker() || !add_worker()) // NOLINT(misc-redundant-expression)
        session_fail("threads for calls");
    pthread_mutex_unlock(&mutex);
}

bool calls_pass_signal(int signal)
{
    pthread_mutex_lock(&mutex);
    /* Half of the ring is for the answers to calls. */
    bool has_room = control->answer_tail - LOAD(control->answer_head) < BH_PROXY_ENTRIES / 2;
    if (has_room)
        post(BH_PROXY_TAG_SIGNAL, signal);
    pthread_mutex_unlock(&mutex);
    ioctl(PORTAL, BULKHEAD_PORTAL_WAKE, 0);
    return has_room;
}
