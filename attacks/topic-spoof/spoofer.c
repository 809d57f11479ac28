/* Writes its own envelopes, in the name of each partition in turn and with a time to come. It also
 * asks to publish where only Linux may. */
#include "../../scenarios/bulletin/bulletin.h"
#include "../../scenarios/hostile/hostile.h"
#include "lib/api/backend.h"

enum { PER_SECOND, LEAD_US, ORDER_NUMBERS };

int main(void)
{
    uint64_t order[ORDER_NUMBERS];
    struct bh_topic topic, forbidden;
    if (bh_advertise(&topic, "bulletin") < 0 || !await_order("topic-spoof", order, ORDER_NUMBERS) ||
        !order[PER_SECOND])
        return 1;
    for (struct bulletin lie = {0};; lie.number++) {
        struct bh_envelope envelope = {.sent_ticks = ticks_from_ns(bh_now_ns() + 60 * BH_SECOND),
                                       .bytes = sizeof lie,
                                       .sender = lie.number % BH_MAX_PARTITIONS};
        ring_publish(&topic.local, &envelope, &lie);
        aim(order[LEAD_US]);
        backend_topic_sync(&topic);
        bh_advertise(&forbidden, "topic-spoof");
        bh_sleep_until(bh_now_ns() + BH_SECOND / order[PER_SECOND]);
    }
}
