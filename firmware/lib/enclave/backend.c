/* bulkhead.h in an enclave: the loops around the kernel's bounded calls. */
#include "lib/api/backend.h"

#include "abi/image.h"
#include "lib/enclave/call.h"

enum { RING_PAGES = (BH_RINGS_END - BH_RINGS_START) / BH_PAGE_BYTES };

static struct bh_mutex placing;
static bool ring_page_used[RING_PAGES];

static int call_with_name(enum bh_call number, const char *name, uint64_t b, uint64_t c)
{
    char padded[BH_NAME_BYTES];
    return pad_name(padded, name) ? kernel_call(number, (uint64_t)padded, b, c) : BH_E_INVALID;
}

int bh_unmap(void *address, size_t bytes)
{
    int result = BH_OK;
    for (size_t at = 0; at < bytes; at += BH_PAGE_BYTES)
        if (kernel_call(BH_CALL_UNMAP, (uint64_t)address + at, 0, 0) < 0)
            result = BH_E_ADDRESS;
    return result;
}

int bh_map(void *address, size_t bytes, unsigned access)
{
    if ((uint64_t)address < BH_RINGS_END)
        return BH_E_ADDRESS;
    for (size_t at = 0; at < bytes; at += BH_PAGE_BYTES) {
        int status = kernel_call(BH_CALL_MAP, (uint64_t)address + at, access, 0);
        if (status < 0) {
            bh_unmap(address, at);
            return status;
        }
    }
    return BH_OK;
}

int bh_protect(void *address, size_t bytes, unsigned access)
{
    int status = BH_OK;
    for (size_t at = 0; at < bytes && status == BH_OK; at += BH_PAGE_BYTES)
        status = kernel_call(BH_CALL_PROTECT, (uint64_t)address + at, access, 0);
    return status;
}

int backend_move(uint8_t *from, uint8_t *to, size_t bytes)
{
    if ((uint64_t)from < BH_RINGS_END || (uint64_t)to < BH_RINGS_END)
        return BH_E_ADDRESS;
    for (size_t at = 0; at < bytes; at += BH_PAGE_BYTES) {
        int status = kernel_call(BH_CALL_MOVE, (uint64_t)from + at, (uint64_t)to + at, 0);
        if (status == BH_OK)
            continue;
        /* The old place still has its tables, so the way back cannot fail. */
        for (size_t back = 0; back < at; back += BH_PAGE_BYTES)
            kernel_call(BH_CALL_MOVE, (uint64_t)to + back, (uint64_t)from + back, 0);
        return status;
    }
    return BH_OK;
}

static void mark_rings(const uint8_t *memory, size_t bytes, bool used)
{
    size_t first = ((uint64_t)memory - BH_RINGS_START) / BH_PAGE_BYTES;
    for (size_t page = 0; page < bytes / BH_PAGE_BYTES; page++)
        ring_page_used[first + page] = used;
}

static uint8_t *place_rings(size_t bytes)
{
    size_t run = 0;
    for (size_t page = 0; page < RING_PAGES; page++) {
        run = ring_page_used[page] ? 0 : run + 1;
        if (run && run * BH_PAGE_BYTES >= bytes)
            return (uint8_t *)BH_RINGS_START + (page + 1 - run) * BH_PAGE_BYTES;
    }
    return NULL;
}

static int open_and_map(struct bh_topic *topic, const char *name)
{
    int handle = call_with_name(BH_CALL_TOPIC_OPEN, name, topic->role, (uint64_t)&topic->info);
    if (handle < 0)
        return handle;
    size_t bytes = topic_memory_bytes(topic);
    topic->source.handle = handle;
    topic->memory = place_rings(bytes);
    int status = topic->memory ? BH_OK : BH_E_LIMIT;
    size_t at = 0;
    for (; at < bytes && status == BH_OK; at += BH_PAGE_BYTES)
        status = kernel_call(BH_CALL_TOPIC_MAP, (uint64_t)handle, at / BH_PAGE_BYTES,
                             (uint64_t)topic->memory + at);
    if (status == BH_OK) {
        mark_rings(topic->memory, bytes, true);
        return BH_OK;
    }
    if (at)
        bh_unmap(topic->memory, at - BH_PAGE_BYTES);
    kernel_call(BH_CALL_CLOSE, (uint64_t)handle, 0, 0);
    return status;
}

int backend_topic_open(struct bh_topic *topic, const char *name)
{
    bh_lock(&placing, BH_NEVER);
    int status = open_and_map(topic, name);
    bh_unlock(&placing);
    return status;
}

void backend_topic_close(struct bh_topic *topic)
{
    bh_unmap(topic->memory, topic_memory_bytes(topic));
    bh_lock(&placing, BH_NEVER);
    mark_rings(topic->memory, topic_memory_bytes(topic), false);
    bh_unlock(&placing);
    kernel_call(BH_CALL_CLOSE, (uint64_t)topic->source.handle, 0, 0);
}

INLINE int backend_topic_sync(const struct bh_topic *topic)
{
    return kernel_call(BH_CALL_TOPIC_SYNC, (uint64_t)topic->source.handle, 0, 0);
}

void backend_topic_received(const struct bh_topic *topic, const struct bh_envelope *envelope)
{
    kernel_call(BH_CALL_TOPIC_RECEIVED, (uint64_t)topic->source.handle, envelope->sent_ticks,
                envelope->sender);
}

int bh_device_open(struct bh_device *device, const char *name)
{
    int handle = call_with_name(BH_CALL_DEVICE_OPEN, name, 0, 0);
    device->source = (struct bh_source){.handle = handle};
    return handle < 0 ? handle : BH_OK;
}

static int transfer(enum bh_call number, const struct bh_device *device, uint64_t data,
                    size_t bytes)
{
    size_t done = 0;
    while (done < bytes) {
        int moved = kernel_call(number, (uint64_t)device->source.handle, data + done, bytes - done);
        if (moved <= 0)
            return done ? (int)done : moved;
        done += (size_t)moved;
    }
    return (int)done;
}

int bh_device_read(struct bh_device *device, void *data, size_t capacity)
{
    return transfer(BH_CALL_DEVICE_POP, device, (uint64_t)data, capacity);
}

int bh_device_write(struct bh_device *device, const void *data, size_t bytes)
{
    return transfer(BH_CALL_DEVICE_PUSH, device, (uint64_t)data, bytes);
}

int bh_device_control(struct bh_device *device, enum bh_device_request request, uint32_t value)
{
    return kernel_call(BH_CALL_DEVICE_CONTROL, (uint64_t)device->source.handle, request, value);
}

bool backend_device_has_input(const struct bh_source *device)
{
    return kernel_call(BH_CALL_DEVICE_PENDING, (uint64_t)device->handle, 0, 0) > 0;
}

INLINE int backend_sleep(struct bh_source *const sources[], size_t count, uint64_t deadline_ticks)
{
    uint64_t handles = 0;
    for (size_t i = 0; i < count; i++)
        handles |= (uint64_t)(uint8_t)sources[i]->handle << 8 * i;
    return kernel_call(BH_CALL_WAIT, handles, count, deadline_ticks);
}

void bh_yield(void)
{
    kernel_call(BH_CALL_YIELD, 0, 0, 0);
}

void bh_exit(int status)
{
    kernel_exit(status);
}

int bh_next_period(void)
{
    return kernel_call(BH_CALL_NEXT_PERIOD, 0, 0, 0);
}

static int start(const char *name, const struct bh_grant *grant, uint64_t deadline_ns)
{
    int status = call_with_name(BH_CALL_START_STORED, name, (uint64_t)grant, 0);
    if (status < 0)
        return status;
    kernel_call(BH_CALL_START_RESULT, ticks_from_ns(deadline_ns), 0, 0);
    status = kernel_call(BH_CALL_START_RESULT, 0, 0, 0);
    return status == BH_E_BUSY ? BH_E_TIMEOUT : status;
}

int bh_start(const char *name, uint64_t deadline_ns)
{
    return start(name, NULL, deadline_ns);
}

int bh_spawn(const char *name, const struct bh_donation *donation, uint64_t deadline_ns)
{
    if (donation->memory_bytes > UINT32_MAX || donation->fenced_bytes > UINT32_MAX)
        return BH_E_QUOTA;
    struct bh_grant grant = {
        .budget_ticks = ticks_from_ns(donation->budget_ns),
        .pages = (uint32_t)(whole_pages(donation->memory_bytes) / BH_PAGE_BYTES),
        .fenced_pages = (uint32_t)(whole_pages(donation->fenced_bytes) / BH_PAGE_BYTES),
    };
    return start(name, &grant, deadline_ns);
}

int bh_shutdown(void)
{
    return kernel_call(BH_CALL_SHUTDOWN, 0, 0, 0);
}

void backend_log(const char *text, size_t bytes)
{
    kernel_call(BH_CALL_LOG, (uint64_t)text, bytes, 0);
}

void bh_note(uint16_t tag, int64_t value)
{
    kernel_call(BH_CALL_NOTE, tag, (uint64_t)value, 0);
}
