/* Cancellation. A TA is first told, and if Linux has cancelled and the TA goes on, it is ended. */
#include "core.h"
#include "lib/api/backend.h"

uint64_t timeout_ns;

static uint64_t overdue_ns;

void cancel_reset(void)
{
    timeout_ns = overdue_ns = BH_NEVER;
}

static bool is_cancelled_by_linux(void)
{
    if (overdue_ns == BH_NEVER && linux_has_cancelled())
        overdue_ns = bh_now_ns() + settings.grace_us * UINT64_C(1000);
    return overdue_ns != BH_NEVER;
}

bool is_cancelled(void)
{
    return is_cancelled_by_linux() || (timeout_ns != BH_NEVER && bh_now_ns() >= timeout_ns);
}

bool is_overdue(struct app *app)
{
    if (!is_cancelled_by_linux() || bh_now_ns() < overdue_ns)
        return false;
    if (app)
        app_fail(app, "it has gone on after its call was cancelled");
    return true;
}

uint64_t deadline_after(uint32_t time_ms)
{
    return time_ms == UINT32_MAX ? BH_NEVER : bh_now_ns() + time_ms * BH_MS;
}

void nap(int handle, uint64_t deadline_ns)
{
    kernel_call(BH_CALL_WAIT, (uint8_t)handle, handle >= 0, ticks_from_ns(deadline_ns));
}
