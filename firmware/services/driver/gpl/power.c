// SPDX-License-Identifier: GPL-2.0
/* Runtime power management. The count of users and the choice to suspend stay here, so that Linux
 * cannot put the chip to sleep. Each change of state is redirected to the twin, whose power domain
 * and parents are Linux's. */
#include <linux/pm_runtime.h>

#include "shim.h"

static struct device *own;
static bool was_forced;

static int call_driver(bool resumes)
{
    const struct dev_pm_ops *operations = own->driver->pm;
    int (*callback)(struct device *) = NULL;
    if (operations)
        callback = resumes ? operations->runtime_resume : operations->runtime_suspend;
    own->power.runtime_status = resumes ? RPM_RESUMING : RPM_SUSPENDING;
    int error = callback ? GATED(callback)(own) : 0;
    own->power.runtime_status = resumes == !error ? RPM_ACTIVE : RPM_SUSPENDED;
    if (own->power.runtime_status == RPM_SUSPENDED)
        redirect_and_go_on(BH_REDIRECT_POWER_SET, "", false);
    return error;
}

static int resume(void)
{
    return redirect_or_proceed(BH_REDIRECT_POWER_SET, "", true) ?: call_driver(true);
}

static void suspend_if_idle(void);
static struct chore idling = {suspend_if_idle, NULL, BH_NEVER};

/* BH_NEVER while it must stay up. */
static u64 idle_from_ns(void)
{
    const struct dev_pm_info *power = &own->power;
    if (power->usage_count.counter || power->disable_depth || power->runtime_status != RPM_ACTIVE ||
        (power->use_autosuspend && power->autosuspend_delay < 0))
        return BH_NEVER;
    return power->use_autosuspend ? power->last_busy + power->autosuspend_delay * BH_MS : 0;
}

static void suspend_if_idle(void)
{
    if (idle_from_ns() <= bh_now_ns())
        call_driver(false);
    else
        idling.due_ns = idle_from_ns();
}

void power_init(struct device *device)
{
    own = device;
    own->power = (struct dev_pm_info){.disable_depth = 1, .runtime_status = RPM_SUSPENDED};
    idling.due_ns = 0; /* Linux, too, looks once a probe is over. */
    chore_add(&idling);
}

void power_repeat(void)
{
    if (own && own->power.runtime_status == RPM_ACTIVE)
        redirect_and_go_on(BH_REDIRECT_POWER_SET, "", true);
}

int __pm_runtime_resume(struct device *device, int flags)
{
    if (device != own)
        return -EACCES;
    own->power.usage_count.counter += !!(flags & RPM_GET_PUT);
    if (own->power.runtime_status == RPM_ACTIVE)
        return 1;
    if (own->power.disable_depth)
        return -EACCES;
    return own->power.runtime_status == RPM_SUSPENDED ? resume() : -EINPROGRESS;
}
REDIRECTED(__pm_runtime_resume);

int power_hold(void)
{
    int result = __pm_runtime_resume(own, RPM_GET_PUT);
    return result == -EACCES ? 0 : min(result, 0);
}

int __pm_runtime_suspend(struct device *device, int flags)
{
    if (device != own || (flags & RPM_GET_PUT && own->power.usage_count.counter <= 0))
        return -EINVAL;
    own->power.usage_count.counter -= !!(flags & RPM_GET_PUT);
    idling.due_ns = idle_from_ns();
    return own->power.disable_depth && !own->power.usage_count.counter ? -EACCES : 0;
}
REDIRECTED(__pm_runtime_suspend);

int __pm_runtime_idle(struct device *device, int flags)
{
    return __pm_runtime_suspend(device, flags);
}
REDIRECTED(__pm_runtime_idle);

int __pm_runtime_set_status(struct device *device, unsigned int status)
{
    if (device != own || (status != RPM_ACTIVE && status != RPM_SUSPENDED))
        return -EINVAL;
    if (!own->power.disable_depth)
        return -EAGAIN;
    own->power.runtime_status = status;
    redirect_and_go_on(BH_REDIRECT_POWER_SET, "", status == RPM_ACTIVE);
    return 0;
}
REDIRECTED(__pm_runtime_set_status);

void pm_runtime_enable(struct device *device)
{
    if (device->power.disable_depth)
        device->power.disable_depth--;
}
SERVED(pm_runtime_enable);

void __pm_runtime_disable(struct device *device, bool checks_resume)
{
    device->power.disable_depth++;
}
SERVED(__pm_runtime_disable);

void __pm_runtime_use_autosuspend(struct device *device, bool is_used)
{
    device->power.use_autosuspend = is_used;
    idling.due_ns = 0;
}
SERVED(__pm_runtime_use_autosuspend);

void pm_runtime_set_autosuspend_delay(struct device *device, int delay_ms)
{
    device->power.autosuspend_delay = delay_ms;
    idling.due_ns = 0;
}
SERVED(pm_runtime_set_autosuspend_delay);

int pm_runtime_force_suspend(struct device *device)
{
    was_forced = own->power.runtime_status == RPM_ACTIVE;
    int error = was_forced ? call_driver(false) : 0;
    own->power.disable_depth += !error;
    return error;
}
REDIRECTED(pm_runtime_force_suspend);

int pm_runtime_force_resume(struct device *device)
{
    pm_runtime_enable(own);
    return was_forced && own->power.runtime_status == RPM_SUSPENDED ? resume() : 0;
}
REDIRECTED(pm_runtime_force_resume);
