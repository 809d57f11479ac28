#include "abi/driver.h"
#include "bulkhead.h"

int main(void)
{
    static struct bh_topic topic;
    struct bh_sample sample;
    if (bh_subscribe(&topic, "accel") < 0)
        return 1;
    while (bh_wait((struct bh_source *[]){&topic.source}, 1, BH_NEVER) >= 0)
        if (bh_receive(&topic, &sample, sizeof sample, NULL) > 0)
            bh_log("%u %.1f at %u", sample.sequence, (double)sample.value[2],
                   (unsigned)(bh_now_ns() / BH_MS));
    return 1;
}
