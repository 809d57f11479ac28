/* Notes how many of the accelerometer's samples have come, and each break in their numbers. */
#include <bulkhead.h>

#include "abi/driver.h"

enum { NOTE_RECEIVED = 1, NOTE_BREAK };

int main(void)
{
    static struct bh_topic topic;
    if (bh_subscribe(&topic, "accel") < 0)
        return 1;
    for (uint32_t received = 0, expected = 0;;) {
        bh_next_period();
        struct bh_sample sample;
        while (bh_receive(&topic, &sample, sizeof sample, NULL) == sizeof sample) {
            if (sample.sequence != expected)
                bh_note(NOTE_BREAK, sample.sequence);
            expected = sample.sequence + 1;
            received++;
        }
        bh_note(NOTE_RECEIVED, received);
    }
}
