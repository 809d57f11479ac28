#include "kernel/core/device.h"

#include "kernel/core/page.h"

enum { QUEUE_BYTES = BH_PAGE_BYTES * BH_DEVICE_QUEUE_PAGES / 2 };

struct queue {
    uint8_t *bytes;
    uint32_t first, count;
};

struct device {
    struct lock lock;
    struct partition *owner; /* NULL: the rules give it to nobody */
    struct queue received, to_send;
    bool refused_push;
    struct chore pumping;
    struct beacon beacon; /* bytes came in, or there is room again after a refused push */
};

static struct device devices[BH_MAX_DEVICES];

/* A run of a queue's bytes that one step can move. */
struct span {
    uint8_t *start;
    size_t bytes;
};

static struct span span_at(const struct queue *queue, uint32_t place, uint64_t bytes)
{
    place %= QUEUE_BYTES;
    return (struct span){queue->bytes + place,
                         min(min(bytes, QUEUE_BYTES - place), BH_DEVICE_STEP_BYTES)};
}

static struct span filled(const struct queue *queue, uint64_t most)
{
    return span_at(queue, queue->first, min(most, queue->count));
}

static struct span vacant(const struct queue *queue, uint64_t most)
{
    return span_at(queue, queue->first + queue->count, min(most, QUEUE_BYTES - queue->count));
}

static void consume(struct queue *queue, size_t bytes)
{
    queue->first = (uint32_t)(queue->first + bytes) % QUEUE_BYTES;
    queue->count -= (uint32_t)bytes;
}

static bool pump(struct chore *chore)
{
    struct device *device = CONTAINER_OF(chore, struct device, pumping);
    unsigned port = (unsigned)(device - devices);
    HOLD(&device->lock);

    struct span room = vacant(&device->received, QUEUE_BYTES);
    size_t received = board->serial->read(port, room.start, room.bytes);
    device->received.count += (uint32_t)received;

    struct span waiting = filled(&device->to_send, QUEUE_BYTES);
    size_t sent = board->serial->write(port, waiting.start, waiting.bytes);
    consume(&device->to_send, sent);

    if (received || (sent && device->refused_push)) {
        device->refused_push &= !sent;
        beacon_raise(&device->beacon);
    }
    if ((received && received == room.bytes) || (sent && device->to_send.count))
        return true;
    board->serial->listen(port, device->received.count != QUEUE_BYTES, device->to_send.count != 0);
    return false;
}

void devices_init(void)
{
    for (unsigned port = 0; port < BH_MAX_DEVICES; port++) {
        struct device *device = &devices[port];
        *device = (struct device){.lock.rank = RANK_CHANNEL};
        for (uint32_t id = 0; id < rules->partition_count; id++) {
            if (rules->partitions[id].devices & BIT(port)) {
                ASSERT(!device->owner);
                device->owner = &partitions[id];
            }
        }
        if (!device->owner)
            continue;
        device->received.bytes = pages_reserve(device->owner, BH_DEVICE_QUEUE_PAGES);
        device->to_send.bytes = device->received.bytes + QUEUE_BYTES;
        chore_init(&device->pumping, pump);
        beacon_init(&device->beacon, device->owner);
        board->serial->listen(port, true, false);
    }
}

static void request_pump(struct device *device)
{
    chore_request(device->owner->server, &device->pumping);
}

void device_interrupt(unsigned port)
{
    ASSERT(port < BH_MAX_DEVICES && devices[port].owner);
    request_pump(&devices[port]);
}

int device_open(struct task *task, const struct name *name)
{
    for (unsigned port = 0; port < BH_MAX_DEVICES; port++) {
        struct device *device = &devices[port];
        if (!name_is(name, board->device_names[port]))
            continue;
        if (device->owner != task->partition)
            return BH_E_DENIED;
        if (task->kind == TASK_LINUX)
            signal_set_doorbell(beacon_for(&device->beacon, task->thread), task->thread);
        return handle_open(task, HANDLE_DEVICE, device, beacon_for(&device->beacon, task->thread));
    }
    return BH_E_NOT_FOUND;
}

int device_push(struct device *device, const struct task *task, user_addr data, uint64_t bytes)
{
    HOLD(&device->lock);
    struct span room = vacant(&device->to_send, bytes);
    if (!room.bytes) {
        device->refused_push |= bytes > 0;
        return 0;
    }
    int status = task_read(task, room.start, data, room.bytes);
    if (status < 0)
        return status;
    device->to_send.count += (uint32_t)room.bytes;
    request_pump(device);
    return (int)room.bytes;
}

int device_pop(struct device *device, const struct task *task, user_addr data, uint64_t capacity)
{
    HOLD(&device->lock);
    struct span waiting = filled(&device->received, capacity);
    if (!waiting.bytes)
        return 0;
    int status = task_write(task, data, waiting.start, waiting.bytes);
    if (status < 0)
        return status;
    if (device->received.count == QUEUE_BYTES)
        request_pump(device);
    consume(&device->received, waiting.bytes);
    return (int)waiting.bytes;
}

int device_pending(struct device *device)
{
    HOLD(&device->lock);
    return (int)device->received.count;
}
