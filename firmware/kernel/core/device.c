#include "kernel/core/device.h"

#include "abi/card.h"
#include "kernel/core/page.h"
#include "kernel/core/tenant.h"
#include "pte.h"

enum { QUEUE_BYTES = BH_PAGE_BYTES * BH_DEVICE_QUEUE_PAGES / 2 };

struct device {
    struct lock lock;
    struct partition *owner; /* NULL: the rules give it to nobody */
    struct queue received, to_send;
    bool refused_push;
    bool is_shared;
    bool is_masked; /* a card's interrupt, and the owner has been told */
    uint64_t scheduled_ticks[BH_MAX_PARTITIONS]; /* when each share has paid for its pushes */
    struct chore pumping;
    struct device_user own, *user, *next_user;
    uint64_t user_ticks, next_user_ticks; /* until when each may count on its place */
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

static unsigned port_of(const struct device *device)
{
    return (unsigned)(device - devices);
}

/* Returns whether the hardware may have more, and there was room for it. */
static bool receive(struct device *device)
{
    struct span room = vacant(&device->received, QUEUE_BYTES);
    size_t received = board->serial->read(port_of(device), room.start, room.bytes);
    device->received.count += (uint32_t)received;
    if (received)
        beacon_raise(&device->user->beacon);
    return received && received == room.bytes;
}

/* Returns whether the hardware may take more, and there is more. */
static bool send(struct device *device)
{
    struct span waiting = filled(&device->to_send, QUEUE_BYTES);
    size_t sent = board->serial->write(port_of(device), waiting.start, waiting.bytes);
    consume(&device->to_send, sent);
    if (sent && device->refused_push) {
        device->refused_push = false;
        beacon_raise(&device->user->beacon);
    }
    return sent && device->to_send.count;
}

static INLINE void listen(const struct device *device)
{
    board->serial->listen(port_of(device), device->received.count != QUEUE_BYTES,
                          device->to_send.count != 0);
}

static bool pump(struct chore *chore)
{
    struct device *device = CONTAINER_OF(chore, struct device, pumping);
    HOLD(&device->lock);
    bool more = receive(device);
    if (send(device) || more)
        return true;
    listen(device);
    return false;
}

/* The partition has one core, so the tenant cannot end meanwhile. */
static bool pump_for_tenant(struct chore *chore)
{
    runner_bill(CONTAINER_OF(chore, struct device, pumping)->user->payer);
    return pump(chore);
}

static bool announce(struct chore *chore)
{
    struct device *card = CONTAINER_OF(chore, struct device, pumping);
    __atomic_store_n(&card->is_masked, true, __ATOMIC_RELEASE);
    beacon_raise(&card->own.beacon);
    return false;
}

/* A space passes over all that a borrowed table maps, so no call can reach the registers. */
static uint64_t *table_of(const struct device *card)
{
    return (uint64_t *)card->received.bytes;
}

static void card_init(struct device *card, uint64_t page)
{
    pte_store(table_of(card), pte_user_page(page, BH_READ | BH_WRITE, true) | PTE_ATTR_DEVICE);
    chore_init(&card->pumping, announce);
    card->is_masked = true;
}

void devices_init(void)
{
    for (unsigned port = 0; port < BH_MAX_DEVICES; port++) {
        struct device *device = &devices[port];
        *device = (struct device){.lock.rank = RANK_CHANNEL, .user = &device->own};
        for (uint32_t id = 0; id < rules->partition_count; id++) {
            if (rules->partitions[id].devices & BIT(port)) {
                ASSERT(!device->owner);
                device->owner = &partitions[id];
            }
            device->is_shared |= rules->partitions[id].shares[port].bytes_per_s != 0;
        }
        if (!device->owner)
            continue;
        device->received.bytes = pages_reserve(&device->owner->account, BH_DEVICE_QUEUE_PAGES);
        device->to_send.bytes = device->received.bytes + QUEUE_BYTES;
        chore_init(&device->pumping, pump);
        beacon_init(&device->own.beacon, device->owner);
        if (board->card_pages[port])
            card_init(device, board->card_pages[port]);
        else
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

static struct device_user *user_for(struct device *device, const struct task *task)
{
    return task->tenant ? &task->tenant->device : &device->own;
}

/* Under its lock. */
static bool is_lost(struct device *device, const struct task *task)
{
    return device->user != user_for(device, task);
}

int device_open(struct task *task, const struct name *name)
{
    for (unsigned port = 0; port < BH_MAX_DEVICES; port++) {
        struct device *device = &devices[port];
        if (!name_is(name, rules->device_names[port]))
            continue;
        struct handle handle = {board->card_pages[port] ? HANDLE_CARD : HANDLE_DEVICE,
                                .object = device};
        if (device->owner == task->partition)
            handle.beacon = &user_for(device, task)->beacon;
        else if (!device->owner || !task->partition->rule->shares[port].bytes_per_s)
            return BH_E_DENIED;
        if (handle.beacon && task->kind == TASK_LINUX)
            signal_set_doorbell(beacon_for(handle.beacon, task->thread), task->thread);
        return handle_open(task, handle);
    }
    return BH_E_NOT_FOUND;
}

static uint64_t ticks_for(const struct bh_device_share *share, uint64_t bytes)
{
    return (bytes * arch_ticks_per_second() + share->bytes_per_s - 1) / share->bytes_per_s;
}

static int push_whole(struct device *device, const struct task *task, user_addr data,
                      uint64_t bytes)
{
    const struct bh_device_share *share = &task->partition->rule->shares[port_of(device)];
    if (!share->bytes_per_s)
        return BH_E_DENIED;
    uint64_t *scheduled_ticks = &device->scheduled_ticks[task->partition->id], now = arch_now();
    uint64_t paid_ticks =
        max(*scheduled_ticks, now) + ticks_for(share, max(bytes, BH_DEVICE_LEAST_CHARGE));
    if (paid_ticks > now + ticks_for(share, share->burst_bytes))
        return BH_E_RATE;
    struct queue *queue = &device->to_send;
    if (bytes > QUEUE_BYTES - queue->count)
        return BH_E_BUSY;

    struct span first = vacant(queue, bytes);
    if (task_read(task, first.start, data, first.bytes) < 0 ||
        (first.bytes < bytes && task_read(task, queue->bytes, (user_addr){data.value + first.bytes},
                                          bytes - first.bytes) < 0))
        return BH_E_ADDRESS;
    queue->count += (uint32_t)bytes;
    *scheduled_ticks = paid_ticks;
    /* The sender pays for what the hardware takes at once, and the owner only for the rest. */
    send(device);
    if (queue->count)
        request_pump(device);
    return (int)bytes;
}

int device_push(struct device *device, const struct task *task, user_addr data, uint64_t bytes)
{
    HOLD(&device->lock);
    if (is_lost(device, task))
        return BH_E_GONE;
    if (device->is_shared && bytes)
        return push_whole(device, task, data, min(bytes, BH_DEVICE_STEP_BYTES));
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
    if (task->partition != device->owner)
        return BH_E_DENIED;
    HOLD(&device->lock);
    if (is_lost(device, task))
        return BH_E_GONE;
    /* An enclave that has just been released may be running ahead of the pump. */
    if (!device->received.count)
        receive(device);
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

int device_pending(struct device *device, const struct task *task)
{
    if (task->partition != device->owner)
        return BH_E_DENIED;
    HOLD(&device->lock);
    return is_lost(device, task) ? BH_E_GONE : (int)device->received.count;
}

static void hand_over(struct device *device, struct device_user *next)
{
    device->user->received = device->received;
    device->user->to_send = device->to_send;
    device->received = next->received;
    device->to_send = next->to_send;
    device->refused_push = false;
    device->user = next;
    device->pumping.step = next->payer ? pump_for_tenant : pump;
    board->serial->set_baud(port_of(device), next->baud ? next->baud : BH_TRUSTED_BAUD);
    listen(device); /* A transfer after each release would be at all tenants' cost. */
}

static bool has_queues(struct device_user *user, struct account *payer)
{
    if (!user->received.bytes)
        user->received.bytes = page_alloc(payer);
    if (!user->to_send.bytes)
        user->to_send.bytes = page_alloc(payer);
    return user->received.bytes && user->to_send.bytes;
}

/* The first to be refused goes next, so that none can keep the device by claiming it again. */
static int claim(struct device *device, const struct task *task)
{
    struct device_user *user = &task->tenant->device;
    uint64_t now = arch_now(), lease_end = now + ticks_from_us(rules->tenancy.lease_us);
    if (!has_queues(user, task->account))
        return BH_E_QUOTA;
    user->payer = &task->thread->runner;
    HOLD(&device->lock);
    if (device->user == user)
        return BH_OK;
    if (device->next_user && device->next_user != user && now < device->next_user_ticks)
        return BH_E_BUSY;
    device->next_user = user;
    device->next_user_ticks = lease_end;
    if (device->user != &device->own) {
        if (now < device->user_ticks)
            return BH_E_BUSY;
        beacon_raise(&device->user->beacon);
        hand_over(device, &device->own);
    }
    /* What the hardware still holds was meant for another. */
    device->received.count = 0;
    receive(device);
    if (device->received.count)
        return BH_E_BUSY;
    device->next_user = NULL;
    device->user_ticks = lease_end;
    hand_over(device, user);
    return BH_OK;
}

static void leave(struct device *device, const struct device_user *user)
{
    HOLD(&device->lock);
    if (device->next_user == user)
        device->next_user = NULL;
    if (device->user == user)
        hand_over(device, &device->own);
}

void device_forget(struct device_user *user, struct account *payer)
{
    for (unsigned port = 0; port < BH_MAX_DEVICES; port++)
        if (devices[port].owner == payer->partition)
            leave(&devices[port], user);
    if (user->received.bytes)
        page_free(payer, user->received.bytes);
    if (user->to_send.bytes)
        page_free(payer, user->to_send.bytes);
    user->received = user->to_send = (struct queue){0};
    user->baud = 0;
}

int device_control(struct device *device, const struct task *task, uint64_t request, uint64_t value)
{
    if (task->partition != device->owner)
        return BH_E_DENIED;
    if (task->tenant && request == BH_DEVICE_RELEASE) {
        leave(device, &task->tenant->device);
        return BH_OK;
    }
    if (task->tenant && request == BH_DEVICE_CLAIM)
        return claim(device, task);
    HOLD(&device->lock);
    if (is_lost(device, task))
        return BH_E_GONE;
    uint32_t unread = device->received.count;
    switch (request) {
    case BH_DEVICE_SET_BAUD:
        if (device->is_shared)
            return BH_E_DENIED;
        if (value > INT32_MAX || !board->serial->set_baud(port_of(device), value))
            return BH_E_INVALID;
        device->user->baud = (uint32_t)value;
        return BH_OK;
    case BH_DEVICE_GET_BAUD:
        return (int)device->user->baud;
    case BH_DEVICE_DISCARD_INPUT:
        consume(&device->received, unread);
        request_pump(device);
        return (int)unread;
    case BH_DEVICE_COUNT_UNSENT:
        return (int)device->to_send.count;
    default:
        return BH_E_INVALID;
    }
}

/* The fence has shown Linux the page since boot. */
static int map_card(const struct device *card, const struct task *task)
{
    if (task->kind == TASK_LINUX)
        return (int)(board->card_pages[port_of(card)] / PAGE_BYTES);
    uint64_t address =
        ((uint64_t)BH_CARDS_START_GIB << 30) + (uint64_t)port_of(card) * BH_CARD_STRIDE_BYTES;
    int status = space_link_table(task->space, (user_addr){address}, table_of(card));
    return status < 0 ? status : (int)(address / PAGE_BYTES);
}

APART int card_control(const struct task *task, uint64_t handle, uint64_t request)
{
    struct device *card = handle_object(task, handle, HANDLE_CARD);
    if (!card || task->partition != card->owner || task->tenant)
        return BH_E_INVALID;
    switch (request) {
    case BH_CARD_MAP:
        return map_card(card, task);
    case BH_CARD_UNMASK:
        /* Or a thread on another core could have core 0 interrupted as often as it liked. */
        if (__atomic_exchange_n(&card->is_masked, false, __ATOMIC_ACQUIRE))
            board->unmask_card(port_of(card));
        return BH_OK;
    case BH_CARD_IS_MASKED:
        return __atomic_load_n(&card->is_masked, __ATOMIC_ACQUIRE);
    default:
        return BH_E_INVALID;
    }
}
