/* An ordinary program beside the client. It ranks above a client that is always busy, and below a
 * periodic one, whose jobs therefore count in its time. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>

#include "sampling.h"

#define ROUND_NS (20 * BH_MS) /* the client's period */

enum { WORK_ROUNDS = 20, CHILD_STATUS = 7 };

static int zeros, null;
static uint64_t sum;

static uint64_t time_child(const char *program)
{
    int status = -1;
    uint64_t began = stamp();
    pid_t child = fork();
    if (!child) {
        if (program)
            execl(program, program, NULL);
        _exit(CHILD_STATUS);
    }
    waitpid(child, &status, 0);
    uint64_t ticks = stamp() - began;
    wrong += !WIFEXITED(status) || WEXITSTATUS(status) != (program ? 0 : CHILD_STATUS);
    return ticks;
}

static uint64_t start_client(void)
{
    return time_child("/lib/bulkhead/timed");
}

static uint64_t fork_once(void)
{
    return time_child(NULL);
}

static uint64_t open_and_close(void)
{
    uint64_t began = stamp();
    int status = close(open("/init", O_RDONLY));
    uint64_t ticks = stamp() - began;
    wrong += status != 0;
    return ticks;
}

static uint64_t read_zeros(void)
{
    return time_read(zeros);
}

static uint64_t write_away(void)
{
    uint64_t began = stamp();
    ssize_t bytes = write(null, words, order.bytes);
    uint64_t ticks = stamp() - began;
    wrong += bytes != order.bytes;
    return ticks;
}

/* About as much time in Linux's kernel as out of it. */
static uint64_t work(void)
{
    uint64_t began = stamp();
    for (int round = 0; round < WORK_ROUNDS; round++) {
        sum = compute(sum, COMPUTE_STEPS / WORK_ROUNDS);
        for (int i = 0; i < WORK_ROUNDS; i++) {
            open_and_close();
            read_zeros();
            write_away();
        }
    }
    return stamp() - began;
}

int main(int count, char *texts[])
{
    static uint64_t (*const takes[])(void) = {
        [KIND_START] = start_client,
        [KIND_GETPPID] = time_getppid,
        [KIND_OPEN] = open_and_close,
        [KIND_FILE_READ] = read_zeros,
        [KIND_FILE_WRITE] = write_away,
        [KIND_FORK] = fork_once,
        [KIND_WORK] = work,
    };
    if (!take_order(count, texts) || order.kind < KIND_START || order.kind > KIND_WORK)
        return 1;
    zeros = open("/dev/zero", O_RDONLY);
    null = open("/dev/null", O_WRONLY);
    wrong += pthread_setschedparam(pthread_self(), SCHED_FIFO,
                                   &(struct sched_param){.sched_priority = 1}) != 0;
    for (uint32_t i = 0; i < order.count; i++) {
        /* Half-way between two of a periodic client's jobs, so that each sample has as many. */
        bh_sleep_until((bh_now_ns() / ROUND_NS + 1) * ROUND_NS + ROUND_NS / 2);
        sample(takes[order.kind], order.kind == KIND_WORK || order.kind == KIND_START ? 1 : TRIES);
    }
    note(NOTE_COMPUTED, sum);
    note(NOTE_WRONG, wrong);
    return 0;
}
