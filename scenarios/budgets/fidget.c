/* From the second second on, naps so briefly that it preempts as often as its budget allows. */
#include <bulkhead.h>

enum { NAP_NS = 40000 };

int main(void)
{
    bh_sleep_until(2 * BH_SECOND);
    for (;;)
        bh_sleep_until(bh_now_ns() + NAP_NS);
}
