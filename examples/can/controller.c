/* Asks for a higher speed in each period, and logs what the motor has answered. */
#include <bulkhead.h>

#include "frames.h"

int main(void)
{
    struct bh_topic commands, replies;
    if (bh_advertise(&commands, "commands") < 0 || bh_subscribe(&replies, "replies") < 0)
        return 1;
    for (uint8_t speed = 0; bh_next_period() == BH_OK; speed++) {
        struct bh_can_frame frame;
        while (bh_receive(&replies, &frame, sizeof frame, NULL) == sizeof frame)
            if (frame.id == SPEED_NOW && frame.bytes == 1)
                bh_log("the motor runs at %u", frame.data[0]);
        frame = (struct bh_can_frame){.id = SET_SPEED, .bytes = 1, .data = {speed}};
        bh_publish(&commands, &frame, sizeof frame);
    }
    return 1;
}
