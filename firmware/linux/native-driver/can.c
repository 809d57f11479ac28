#include "can.h"

#include <bulkhead.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sysfs.h"

#define RETRY_NS BH_MS

/* As in Linux's headers, which musl does not have. */
enum { CAN_RAW = 1, SOL_CAN_RAW = 101, CAN_RAW_ERR_FILTER = 2, CAN_ERR_MASK = 0x1fffffff };

struct can_address {
    sa_family_t family;
    int interface;
    uint64_t unused[2];
};

struct can_frame {
    uint32_t id;
    uint8_t bytes;
    _Alignas(8) uint8_t data[8];
};

static int open_socket(int interface)
{
    struct can_address address = {.family = AF_CAN, .interface = interface};
    uint32_t errors = CAN_ERR_MASK;
    int raw = socket(AF_CAN, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, CAN_RAW);
    if (raw < 0 || setsockopt(raw, SOL_CAN_RAW, CAN_RAW_ERR_FILTER, &errors, sizeof errors) < 0 ||
        bind(raw, (struct sockaddr *)&address, sizeof address) < 0)
        give_up("cannot open a CAN socket");
    return raw;
}

static void pass_in(int raw, struct bh_topic *received)
{
    struct can_frame frame;
    while (read(raw, &frame, sizeof frame) == sizeof frame) {
        struct bh_can_frame message = {
            .time_ns = bh_now_ns(), .id = frame.id, .bytes = frame.bytes};
        memcpy(message.data, frame.data, sizeof frame.data);
        bh_publish(received, &message, sizeof message);
    }
    if (errno != EAGAIN)
        give_up("cannot read the CAN socket");
}

static bool take(struct bh_topic *sends, struct can_frame *frame)
{
    static bool has_complained;
    struct bh_can_frame message;
    int bytes = bh_receive(sends, &message, sizeof message, NULL);
    if (bytes == sizeof message && message.bytes <= sizeof frame->data) {
        *frame = (struct can_frame){.id = message.id, .bytes = (uint8_t)message.bytes};
        memcpy(frame->data, message.data, message.bytes);
        return true;
    }
    if (bytes != BH_E_EMPTY && !has_complained)
        bh_log("a message to send is no CAN frame; all such are dropped");
    has_complained |= bytes != BH_E_EMPTY;
    return false;
}

/* False if the interface's queue is full, of which a socket has no way to wait for the end. */
static bool pass_out(int raw, const struct can_frame *frame)
{
    if (write(raw, frame, sizeof *frame) == sizeof *frame)
        return true;
    if (errno != ENOBUFS && errno != EAGAIN)
        give_up("cannot write to the CAN socket");
    return false;
}

void can_run(const struct bh_driver_settings *settings)
{
    static struct bh_topic received, sends;
    struct bh_source raw = {.handle = open_socket(can_link_up(settings))};
    int status = bh_advertise(&received, settings->topic);
    if (status == BH_OK && settings->sends[0])
        status = bh_subscribe(&sends, settings->sends);
    errno = 0;
    if (status < 0)
        give_up("cannot open the driver's topics: %s", bh_status_text(status));
    bh_note(BH_NOTE_DRIVER_READY, 0);

    struct can_frame next;
    for (bool is_held = false;;) {
        size_t heard = settings->sends[0] && !is_held ? 2 : 1;
        bh_wait((struct bh_source *[]){&raw, &sends.source}, heard,
                is_held ? bh_now_ns() + RETRY_NS : BH_NEVER);
        pass_in(raw.handle, &received);
        if (is_held || (settings->sends[0] && take(&sends, &next)))
            is_held = !pass_out(raw.handle, &next);
    }
}
