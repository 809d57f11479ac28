// SPDX-License-Identifier: GPL-2.0
/* Redirected calls, on a thread of their own: a driver may make one while it answers a read. */
#include <linux/clk.h>
#include <linux/pm_runtime.h>
#include <linux/regulator/consumer.h>

#include "twin.h"

static void *get_supply(struct device *device, const char *name)
{
    return regulator_get(device, name);
}

static void *get_clock(struct device *device, const char *name)
{
    return clk_get(device, *name ? name : NULL);
}

/* Any call gets what it names, as the driver's own get may have come before Linux was up. */
static struct held *find(struct twin *twin, struct held table[TWIN_RESOURCES], const char *name,
                         void *(*get)(struct device *, const char *))
{
    for (struct held *held = table; held < table + TWIN_RESOURCES; held++) {
        if (!held->resource) {
            void *resource = get(&twin->device, name);
            if (IS_ERR(resource))
                return resource;
            held->resource = resource;
            strscpy(held->name, name, sizeof(held->name));
        }
        if (!strcmp(held->name, name))
            return held;
    }
    return ERR_PTR(-ENOSPC);
}

static int serve_supply(struct twin *twin, struct call *call)
{
    struct held *supply = find(twin, twin->supplies, call->name, get_supply);
    if (IS_ERR(supply))
        return (int)PTR_ERR(supply);
    if (call->what == BH_REDIRECT_SUPPLY_VOLTAGE) {
        int microvolts = regulator_get_voltage(supply->resource);
        call->value = max(microvolts, 0);
        return min(microvolts, 0);
    }
    bool on = call->value;
    if (call->what != BH_REDIRECT_SUPPLY_SET || on == supply->is_on)
        return 0;
    int error = on ? regulator_enable(supply->resource) : regulator_disable(supply->resource);
    if (!error)
        supply->is_on = on;
    return error;
}

static int serve_clock(struct twin *twin, struct call *call)
{
    struct held *clock = find(twin, twin->clocks, call->name, get_clock);
    if (IS_ERR(clock))
        return (int)PTR_ERR(clock);
    int error = 0;
    if (call->what == BH_REDIRECT_CLOCK_RATE) {
        if (call->value)
            error = call->value < 0 ? -EINVAL : clk_set_rate(clock->resource, call->value);
        call->value = (s64)clk_get_rate(clock->resource);
        return error;
    }
    bool on = call->value;
    if (call->what != BH_REDIRECT_CLOCK_SET || on == clock->is_on)
        return 0;
    if (on)
        error = clk_prepare_enable(clock->resource);
    else
        clk_disable_unprepare(clock->resource);
    if (!error)
        clock->is_on = on;
    return error;
}

static int set_power(struct twin *twin, bool on)
{
    if (on == twin->is_powered)
        return 0;
    int error = 0;
    if (on)
        error = pm_runtime_resume_and_get(&twin->device);
    else
        pm_runtime_put_sync(&twin->device); /* Linux's user may keep it on, which is no failure. */
    if (!error)
        twin->is_powered = on;
    return error;
}

static int serve(struct twin *twin, struct call *call)
{
    switch (call->what) {
    case BH_REDIRECT_SUPPLY_GET:
    case BH_REDIRECT_SUPPLY_SET:
    case BH_REDIRECT_SUPPLY_VOLTAGE:
        return serve_supply(twin, call);
    case BH_REDIRECT_CLOCK_GET:
    case BH_REDIRECT_CLOCK_SET:
    case BH_REDIRECT_CLOCK_RATE:
        return serve_clock(twin, call);
    case BH_REDIRECT_POWER_SET:
        return set_power(twin, call->value);
    default:
        return -EINVAL;
    }
}

int serve_calls(void *context)
{
    struct twin *twin = context;
    for (;;) {
        struct call call;
        wait_event_idle(twin->server, !kfifo_is_empty(&twin->calls));
        while (kfifo_get(&twin->calls, &call)) {
            int status = serve(twin, &call);
            if (call.tag)
                link_return(twin, call.tag, status, call.value);
        }
    }
    return 0;
}
