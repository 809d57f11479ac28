/* Linux's command `benchmark NUMBER`: times its own messages, or has the stopwatch run one of
 * its benchmarks. It returns when that is over. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "exchange.h"
#include "linux_pace.h"

static bool time_own_messages(void)
{
    struct link peer;
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO,
                              &(struct sched_param){.sched_priority = 1}) ||
        mlockall(MCL_CURRENT | MCL_FUTURE) || !link_open(&peer, "linux-request", "linux-reply"))
        return false;
    time_round_trips(BENCHMARK_LINUX_MESSAGE_64, &peer, SMALL_BYTES, pace);
    return true;
}

static bool order(uint8_t benchmark)
{
    struct link stopwatch;
    return link_open(&stopwatch, "orders", "finished") &&
           bh_publish(&stopwatch.out, &benchmark, sizeof benchmark) == BH_OK &&
           link_next(&stopwatch, &benchmark, sizeof benchmark, bh_now_ns() + 60 * BH_SECOND) > 0;
}

int main(int count, char *words[])
{
    if (count != 2)
        return EXIT_FAILURE;
    uint8_t benchmark = (uint8_t)strtoul(words[1], NULL, 10);
    bool ran = benchmark == BENCHMARK_LINUX_MESSAGE_64 ? time_own_messages() : order(benchmark);
    return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
