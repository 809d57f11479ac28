/* Notes how many rounds of work it gets done in each of two half seconds. */
#include <bulkhead.h>

static void count_from(uint64_t start_ns)
{
    int64_t rounds = 0;
    bh_sleep_until(start_ns);
    for (; bh_now_ns() < start_ns + BH_SECOND / 2; rounds++)
        for (volatile unsigned step = 0; step < 100; step++)
            ;
    bh_note(0, rounds);
}

int main(void)
{
    count_from(BH_SECOND);
    count_from(2 * BH_SECOND);
    return 0;
}
