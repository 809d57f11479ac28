/* The honest publisher: one numbered message in every period. */
#include <bulkhead.h>

#include "bulletin.h"

int main(void)
{
    struct bh_topic topic;
    if (bh_advertise(&topic, "bulletin") < 0)
        return 1;
    for (struct bulletin next = {.is_genuine = true}; bh_next_period() == BH_OK; next.number++)
        bh_publish(&topic, &next, sizeof next);
    return 1;
}
