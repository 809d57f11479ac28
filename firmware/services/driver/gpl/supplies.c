// SPDX-License-Identifier: GPL-2.0
/* Regulators and clocks, which are Linux's. Only turning one on, or asking of it, waits. */
#include <linux/clk.h>
#include <linux/regulator/consumer.h>

#include "shim.h"

struct supply {
    enum bh_redirect setter;
    unsigned int users;
    char name[BH_NAME_BYTES];
};

struct regulator {
    struct supply supply;
};

struct clk {
    struct supply supply;
};

static struct supply supplies[16];
static size_t count;

int redirect_or_proceed(enum bh_redirect what, const char *name, int64_t value)
{
    int error = redirect(what, name, value, NULL);
    return settings->flags & BH_DRIVER_PROCEEDS ? 0 : error;
}

void supplies_repeat(void)
{
    for (const struct supply *supply = supplies; supply < supplies + count; supply++)
        if (supply->users)
            redirect_and_go_on(supply->setter, supply->name, true);
}

/* They are released in reverse, so it is the last. */
static void release(void *released)
{
    struct supply *supply = released;
    if (supply->users)
        redirect_and_go_on(supply->setter, supply->name, false);
    count--;
}

static void *get(enum bh_redirect getter, enum bh_redirect setter, const char *name)
{
    name = name ?: "";
    if (strlen(name) >= BH_NAME_BYTES)
        return ERR_PTR(-ENAMETOOLONG);
    int error = redirect_or_proceed(getter, name, 0);
    if (error || count == ARRAY_SIZE(supplies))
        return ERR_PTR(error ?: -ENOMEM);
    struct supply *supply = &supplies[count++];
    *supply = (struct supply){setter};
    memcpy(supply->name, name, strlen(name));
    return managed_add(release, supply) ? ERR_PTR(-ENOMEM) : supply;
}

static int turn_on(struct supply *supply)
{
    int error = supply->users ? 0 : redirect_or_proceed(supply->setter, supply->name, true);
    supply->users += !error;
    if (error) /* Linux may yet do it, late. */
        redirect_and_go_on(supply->setter, supply->name, false);
    return error;
}

static int turn_off(struct supply *supply)
{
    if (!supply->users)
        return -EIO;
    if (!--supply->users)
        redirect_and_go_on(supply->setter, supply->name, false);
    return 0;
}

/* A number that Linux gives must lie from 1 to `most`. */
static s64 ask(enum bh_redirect what, const struct supply *supply, s64 value, s64 most)
{
    int64_t result = 0;
    int error = redirect(what, supply->name, value, &result);
    return error ?: result > 0 && result <= most ? result : -EIO;
}

struct regulator *devm_regulator_get(struct device *device, const char *name)
{
    return get(BH_REDIRECT_SUPPLY_GET, BH_REDIRECT_SUPPLY_SET, name);
}
REDIRECTED(devm_regulator_get);

int regulator_enable(struct regulator *regulator)
{
    return turn_on(&regulator->supply);
}
REDIRECTED(regulator_enable);

int devm_regulator_get_enable(struct device *device, const char *name)
{
    struct regulator *regulator = devm_regulator_get(device, name);
    return IS_ERR(regulator) ? (int)PTR_ERR(regulator) : regulator_enable(regulator);
}
REDIRECTED(devm_regulator_get_enable);

int regulator_disable(struct regulator *regulator)
{
    return turn_off(&regulator->supply);
}
REDIRECTED(regulator_disable);

int regulator_get_voltage(struct regulator *regulator)
{
    return (int)ask(BH_REDIRECT_SUPPLY_VOLTAGE, &regulator->supply, 0, INT_MAX);
}
REDIRECTED(regulator_get_voltage);

struct clk *devm_clk_get(struct device *device, const char *name)
{
    return get(BH_REDIRECT_CLOCK_GET, BH_REDIRECT_CLOCK_SET, name);
}
REDIRECTED(devm_clk_get);

/* Preparing is the step that may sleep, so that one has Linux start the clock. NULL is a clock that
 * needs nothing. */
int clk_prepare(struct clk *clock)
{
    return clock ? turn_on(&clock->supply) : 0;
}
REDIRECTED(clk_prepare);

void clk_unprepare(struct clk *clock)
{
    if (!IS_ERR_OR_NULL(clock))
        turn_off(&clock->supply);
}
REDIRECTED(clk_unprepare);

int clk_enable(struct clk *clock)
{
    return !clock || clock->supply.users ? 0 : -ESHUTDOWN;
}
SERVED(clk_enable);

/* It runs on until it is unprepared, as a clock with another user would. */
void clk_disable(struct clk *clock)
{
}
SERVED(clk_disable);

unsigned long clk_get_rate(struct clk *clock)
{
    s64 rate_hz = clock ? ask(BH_REDIRECT_CLOCK_RATE, &clock->supply, 0, U32_MAX) : 0;
    return max_t(s64, rate_hz, 0);
}
REDIRECTED(clk_get_rate);

int clk_set_rate(struct clk *clock, unsigned long rate_hz)
{
    s64 result = clock ? ask(BH_REDIRECT_CLOCK_RATE, &clock->supply, (s64)rate_hz, U32_MAX) : 0;
    return (int)min_t(s64, result, 0);
}
REDIRECTED(clk_set_rate);
