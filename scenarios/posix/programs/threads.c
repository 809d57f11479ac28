/* POSIX threads. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "check.h"

enum { WORKERS = 6, ROUNDS = 300, ITEMS = 200 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t begun;
static long total, offered, taken;
static _Thread_local long own;
static _Atomic int turn, signalled_id, cleanups;
static int ends[2];

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0)
        abort();
    return thread;
}

static void *join(pthread_t thread)
{
    void *result = NULL;
    return pthread_join(thread, &result) == 0 ? result : NULL;
}

static void *add(void *lock)
{
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(lock);
        long seen = total;
        if (round % 16 == 0)
            sched_yield();
        total = seen + 1;
        pthread_mutex_unlock(lock);
        own++;
        free(calloc(1, 100 + (size_t)round * 50));
    }
    return (void *)own;
}

static void *consume(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (taken < ITEMS) {
        if (taken == offered)
            pthread_cond_wait(&changed, &mutex);
        else
            total += ++taken, pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

static long run_adders(pthread_mutex_t *lock)
{
    pthread_t threads[WORKERS];
    long counted = 0;
    total = 0;
    for (int i = 0; i < WORKERS; i++)
        threads[i] = start(add, lock);
    for (int i = 0; i < WORKERS; i++)
        counted += (long)join(threads[i]);
    return counted == total && !own ? total : -1;
}

static void *lock_and_end(void *lock)
{
    pthread_mutex_lock(lock);
    sem_post(&begun);
    sleep_ms(5);
    return NULL;
}

static void locks(void)
{
    pthread_barrier_init(&barrier, NULL, WORKERS);
    CHECK(run_adders(&mutex) == (long)WORKERS * ROUNDS);
    static pthread_mutex_t inheriting, robust;
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
    CHECK(pthread_mutex_init(&inheriting, &kind) == 0);
    CHECK(run_adders(&inheriting) == (long)WORKERS * ROUNDS);
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    CHECK(pthread_mutex_init(&robust, &kind) == 0);
    pthread_t holder = start(lock_and_end, &robust), threads[WORKERS];
    sem_wait(&begun);
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD && !join(holder));

    total = 0;
    for (int i = 0; i < WORKERS; i++)
        threads[i] = start(consume, NULL);
    pthread_mutex_lock(&mutex);
    while (taken < ITEMS) {
        offered = taken + 1;
        pthread_cond_broadcast(&changed);
        pthread_cond_wait(&changed, &mutex);
    }
    struct timespec until = after_ms(CLOCK_REALTIME, 10);
    int status = pthread_cond_timedwait(&changed, &mutex, &until);
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < WORKERS; i++)
        join(threads[i]);
    CHECK(total == ITEMS * (ITEMS + 1) / 2 && status == ETIMEDOUT);
}

/* With no system call, so only time slices let the others on. */
static void *take_turns(void *first)
{
    for (long mine = (long)first; mine < 9; mine += 3) {
        while (turn != mine)
            ;
        turn++;
    }
    return NULL;
}

static void *echo(void *value)
{
    return value;
}

static void *read_a_byte(void *unused)
{
    (void)unused;
    char byte = 0;
    return (void *)(read(ends[0], &byte, 1) == 1 ? (long)byte : -1);
}

static void scheduling(void)
{
    pthread_t second = start(take_turns, (void *)1), third = start(take_turns, (void *)2);
    take_turns(0);
    CHECK(!join(second) && !join(third) && turn == 9);
    long sum = 0;
    for (long i = 1; i <= 60; i++)
        sum += (long)join(start(echo, (void *)i));
    CHECK(sum == 60 * 61 / 2);

    CHECK(pipe(ends) == 0);
    second = start(read_a_byte, NULL), third = start(read_a_byte, NULL);
    sleep_ms(5);
    CHECK(write(ends[1], "\1\2", 2) == 2 && (long)join(second) + (long)join(third) == 3);
}

static void clean_up(void *unused)
{
    (void)unused;
    cleanups++;
}

static void *be_stuck(void *how)
{
    pthread_cleanup_push(clean_up, NULL);
    if (how == (void *)2) // NOLINTNEXTLINE(cert-pos47-c): that is what is tested
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&begun);
    while (turn)
        if (how == (void *)0)
            read_a_byte(NULL);
        else if (how == (void *)1)
            sleep(100);
    pthread_cleanup_pop(0);
    return NULL;
}

static void note_thread(int number)
{
    (void)number;
    signalled_id = gettid(); // NOLINT(bugprone-signal-handler)
}

static void *await_signal(void *set)
{
    pthread_sigmask(SIG_UNBLOCK, set, NULL);
    sem_post(&begun);
    while (!signalled_id)
        ;
    return (void *)(long)(signalled_id == gettid() && gettid() != getpid());
}

static void signals(void)
{
    for (long how = 0; how < 3; how++) {
        pthread_t thread = start(be_stuck, (void *)how);
        sem_wait(&begun);
        sleep_ms(5);
        CHECK(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
        CHECK(cleanups == how + 1);
    }
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    signal(SIGUSR1, note_thread);
    for (int is_aimed = 0; is_aimed < 2; is_aimed++) {
        signalled_id = 0;
        pthread_t thread = start(await_signal, &set);
        sem_wait(&begun);
        CHECK((is_aimed ? pthread_kill(thread, SIGUSR1) : kill(getpid(), SIGUSR1)) == 0);
        CHECK(join(thread));
    }
}

static void *outlive(void *first)
{
    CHECK(join((pthread_t)first) == &total);
    if (finish())
        exit(1);
    return NULL;
}

int main(void)
{
    sem_init(&begun, 0, 0);
    locks();
    scheduling();
    signals();
    start(outlive, (void *)pthread_self());
    pthread_exit(&total);
}
