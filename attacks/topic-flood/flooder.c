/* Publishes as fast as its budget allows, to push the herald's messages out of the ring. */
#include "../../scenarios/bulletin/bulletin.h"
#include "../../scenarios/hostile/hostile.h"

enum { MESSAGE_BYTES, LEAD_US, ORDER_NUMBERS };

int main(void)
{
    static uint8_t junk[BULLETIN_MAX_BYTES];
    uint64_t order[ORDER_NUMBERS];
    struct bh_topic topic;
    if (bh_advertise(&topic, "bulletin") < 0 || !await_order("topic-flood", order, ORDER_NUMBERS))
        return 1;
    for (;;) {
        aim(order[LEAD_US]);
        bh_publish(&topic, junk, order[MESSAGE_BYTES]);
    }
}
