/* The trusted device, for one of this tenant's TAs at a time. The kernel decides between tenants.
 */
#include <string.h>

#include "core.h"

#define LOOK_NS (5 * BH_MS)

static struct bh_device device = {.source.handle = -1};
static const struct app *holder;

static int control(enum bh_device_request request, uint32_t value)
{
    return bh_device_control(&device, request, value);
}

void device_forget(const struct app *app)
{
    if (holder == app) {
        control(BH_DEVICE_RELEASE, 0);
        holder = NULL;
    }
}

/* Sleeps a while, unless the wait is over. Then it says why. */
static uint32_t wait_on(struct app *app, uint64_t deadline_ns, uint64_t most_ns)
{
    uint64_t now_ns = bh_now_ns();
    if (is_overdue(app) || is_cancelled())
        return RESULT_CANCEL;
    if (now_ns >= deadline_ns)
        return RESULT_TIMEOUT;
    deadline_ns = timeout_ns < deadline_ns ? timeout_ns : deadline_ns;
    nap(device.source.handle, deadline_ns - now_ns < most_ns ? deadline_ns : now_ns + most_ns);
    return 0;
}

static uint32_t claim(struct app *app, uint64_t deadline_ns)
{
    if (device.source.handle < 0 && bh_device_open(&device, settings.device) < 0)
        return RESULT_NOT_SUPPORTED;
    if (holder && holder != app)
        return RESULT_BUSY;
    int status;
    uint32_t result = 0;
    do {
        /* The second finds the hardware empty, if the first only found stray input. */
        if ((status = control(BH_DEVICE_CLAIM, 0)) == BH_E_BUSY)
            status = control(BH_DEVICE_CLAIM, 0);
    } while (status == BH_E_BUSY && !(result = wait_on(app, deadline_ns, LOOK_NS)));
    if (status == BH_OK) {
        holder = app;
        return 0;
    }
    control(BH_DEVICE_RELEASE, 0); /* gives up its place in the queue */
    holder = NULL;
    return result ? result : RESULT_NO_MEMORY;
}

static uint32_t release(struct app *app)
{
    int unsent;
    while ((unsent = control(BH_DEVICE_COUNT_UNSENT, 0)) > 0 && !wait_on(app, BH_NEVER, LOOK_NS))
        ;
    device_forget(app);
    return unsent < 0 ? RESULT_CONFLICT : unsent ? RESULT_CANCEL : 0;
}

static uint32_t take(struct app *app, const uint64_t x[8])
{
    uint64_t bytes, deadline_ns = deadline_after((uint32_t)x[2]);
    void *count = app_memory(app, x[1], sizeof bytes, true);
    if (!count)
        return RESULT_BAD_PARAMETERS;
    memcpy(&bytes, count, sizeof bytes);
    void *memory = app_memory(app, x[0], bytes, true);
    int moved = 0;
    uint32_t result = 0;
    while (memory && bytes && !(moved = bh_device_read(&device, memory, bytes)) &&
           !(result = wait_on(app, deadline_ns, BH_SECOND)))
        ;
    bytes = moved > 0 ? (uint64_t)moved : 0;
    memcpy(count, &bytes, sizeof bytes);
    return moved < 0 ? RESULT_CONFLICT : result;
}

static uint32_t put(struct app *app, const uint64_t x[8])
{
    const uint8_t *memory = app_memory(app, x[0], x[1], false);
    uint32_t result = 0;
    for (uint64_t at = 0; memory && at < x[1] && !result;) {
        int moved = bh_device_write(&device, memory + at, x[1] - at);
        at += moved > 0 ? (uint64_t)moved : 0;
        result = moved < 0 ? RESULT_CONFLICT : moved ? 0 : wait_on(app, BH_NEVER, BH_SECOND);
    }
    return result;
}

static uint32_t set_speed(struct app *app, uint64_t address)
{
    uint32_t baud;
    void *memory = app_memory(app, address, sizeof baud, true);
    if (!memory)
        return RESULT_BAD_PARAMETERS;
    memcpy(&baud, memory, sizeof baud);
    int status = baud ? control(BH_DEVICE_SET_BAUD, baud) : BH_OK;
    if (status < 0 || (status = control(BH_DEVICE_GET_BAUD, 0)) < 0)
        return status == BH_E_GONE ? RESULT_CONFLICT : RESULT_BAD_PARAMETERS;
    baud = status ? (uint32_t)status : BH_TRUSTED_BAUD;
    memcpy(memory, &baud, sizeof baud);
    return 0;
}

uint32_t device_call(struct app *app, enum bh_ta_call number, const uint64_t x[8])
{
    if (number == BH_TA_DEVICE_CLAIM)
        return claim(app, deadline_after((uint32_t)x[0]));
    if (number > BH_TA_DEVICE_SPEED)
        app_fail(app, "it made the unknown call %d", number);
    if (holder != app || app->has_failed)
        return RESULT_CONFLICT;
    switch (number) {
    case BH_TA_DEVICE_RELEASE:
        return release(app);
    case BH_TA_DEVICE_READ:
        return take(app, x);
    case BH_TA_DEVICE_WRITE:
        return put(app, x);
    default:
        return set_speed(app, x[0]);
    }
}
