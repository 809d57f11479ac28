/* Notes each sample that a driver publishes, wherever the driver runs. */
#include <bulkhead.h>

#include "abi/driver.h"
#include "agreed.h"

int main(void)
{
    struct bh_topic topic;
    if (bh_subscribe(&topic, "driver") < 0)
        return 1;
    while (bh_wait((struct bh_source *[]){&topic.source}, 1, BH_NEVER) >= 0) {
        struct bh_sample sample;
        if (bh_receive(&topic, &sample, sizeof sample, NULL) != sizeof sample)
            continue;
        bh_note(NOTE_TAKEN, sample.sequence);
        for (unsigned place = 0; place < BH_DRIVER_CHANNELS; place++)
            if (sample.channels & 1U << place)
                bh_note((uint16_t)(NOTE_VALUE + place), (int64_t)(1000.0 * sample.value[place]));
    }
    return 1;
}
