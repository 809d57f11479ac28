/* Stands for a motor at the other end of the bus, which confirms each speed that it is set to. */
#include <bulkhead.h>

#include "frames.h"

int main(void)
{
    struct bh_topic in, out;
    if (bh_subscribe(&in, "motor-in") < 0 || bh_advertise(&out, "motor-out") < 0)
        return 1;
    while (bh_wait((struct bh_source *[]){&in.source}, 1, BH_NEVER) >= 0) {
        struct bh_can_frame frame;
        if (bh_receive(&in, &frame, sizeof frame, NULL) == sizeof frame && frame.id == SET_SPEED) {
            frame.id = SPEED_NOW;
            bh_publish(&out, &frame, sizeof frame);
        }
    }
    return 1;
}
