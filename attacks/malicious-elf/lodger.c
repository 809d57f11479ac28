/* A genuine enclave whose signature the attack borrows. It only keeps its place. */
#include <bulkhead.h>

int main(void)
{
    bh_sleep_until(UINT64_MAX);
    return 0;
}
