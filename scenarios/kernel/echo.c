/* Sleeps on a topic and a serial device, and sends back whatever comes. It keeps a value in a
 * floating-point register throughout, and ends if that ever changes. */
#include <bulkhead.h>
#include <string.h>

#include "abi/rules.h"
#include "marks.h"

static char data[BH_MAX_MESSAGE_BYTES];

static void echo_bytes(struct bh_device *aux)
{
    int bytes = bh_device_read(aux, data, sizeof data);
    for (int sent = 0; sent < bytes;) {
        int taken = bh_device_write(aux, data + sent, (size_t)(bytes - sent));
        if (taken > 0)
            sent += taken;
        else
            bh_sleep_until(bh_now_ns() + BH_MS);
    }
}

int main(void)
{
    struct bh_topic ping, pong;
    struct bh_device aux;
    if (bh_subscribe(&ping, "ping") < 0 || bh_advertise(&pong, "pong") < 0 ||
        bh_device_open(&aux, "aux") < 0)
        return 1;

    for (;;) {
        set_marks(0xec40);
        int ready = bh_wait((struct bh_source *[]){&ping.source, &aux.source}, 2, UINT64_MAX);
        if (!marks_are(0xec40))
            return 2;
        if (ready == 1) {
            echo_bytes(&aux);
            continue;
        }
        struct bh_message_info info;
        int bytes = bh_receive(&ping, data, sizeof data, &info);
        if (bytes == sizeof "off" - 1 && memcmp(data, "off", (size_t)bytes) == 0)
            bh_shutdown();
        if (bytes >= 0 && bh_publish(&pong, data, (size_t)bytes) == BH_OK)
            bh_log("from partition %u, lost %u", info.sender, (unsigned)info.lost);
    }
}
