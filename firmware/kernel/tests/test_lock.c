#include <pthread.h>

#include "fixture.h"

enum { ROUNDS = 200 };

static struct lock lock = {.rank = RANK_CHANNEL};
static unsigned entries, order[BH_MAX_CORES];
static unsigned core_numbers[BH_MAX_CORES] = {0, 1, 2, 3};

static void *count_slowly(void *core)
{
    host_core = *(unsigned *)core;
    for (unsigned round = 0; round < ROUNDS; round++) {
        HOLD(&lock);
        unsigned seen = entries;
        arch_relax();
        entries = seen + 1;
    }
    return NULL;
}

TEST(a_lock_has_one_holder_at_a_time)
{
    pthread_t threads[BH_MAX_CORES];
    for (unsigned core = 0; core < BH_MAX_CORES; core++)
        assert_int_equal(pthread_create(&threads[core], NULL, count_slowly, &core_numbers[core]),
                         0);
    for (unsigned core = 0; core < BH_MAX_CORES; core++)
        pthread_join(threads[core], NULL);
    assert_int_equal(entries, BH_MAX_CORES * ROUNDS);
    assert_null(lock.last);
}

static void *enter_once(void *core)
{
    host_core = *(unsigned *)core;
    HOLD(&lock);
    order[entries++] = host_core;
    return NULL;
}

TEST(waiters_get_a_lock_in_the_order_that_they_came)
{
    unsigned arrivals[] = {2, 3, 1};
    pthread_t threads[ARRAY_COUNT(arrivals)];
    {
        HOLD(&lock);
        for (size_t i = 0; i < ARRAY_COUNT(arrivals); i++) {
            const struct lock_holder *last = __atomic_load_n(&lock.last, __ATOMIC_ACQUIRE);
            assert_int_equal(pthread_create(&threads[i], NULL, enter_once, &arrivals[i]), 0);
            while (__atomic_load_n(&lock.last, __ATOMIC_ACQUIRE) == last)
                arch_relax();
        }
        assert_int_equal(entries, 0);
    }
    for (size_t i = 0; i < ARRAY_COUNT(arrivals); i++)
        pthread_join(threads[i], NULL);
    assert_memory_equal(order, arrivals, sizeof arrivals);
}

static void take_rank(enum lock_rank rank)
{
    struct lock inner = {.rank = rank};
    HOLD(&inner);
}

TEST(a_lock_taken_out_of_rank_stops_the_kernel)
{
    HOLD(&lock);
    take_rank(RANK_CORE);
    take_rank(RANK_SLABS);
    assert_stops(take_rank(RANK_CHANNEL), "rank");
    assert_stops(take_rank(RANK_PROGRAMS), "rank");
}
