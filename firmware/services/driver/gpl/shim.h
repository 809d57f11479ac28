/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of Linux's that a driver enclave offers. They are built against the headers of the
 * kernel that the modules were built for, so every layout and prototype is that kernel's. */
#pragma once
#include <linux/device.h>
#include <linux/err.h>

#include "services/driver/module/export.h"
#include "services/driver/runtime.h"
#include "versions.h"

/* The build finds these at the start of a line, and writes versions.h for them. */
#define SERVED(name) EXPORT_AS(name, &(name), EXPORT_SERVED)
#define SERVED_BY(name, function) EXPORT_AS(name, &(function), EXPORT_SERVED)
#define REDIRECTED(name) EXPORT_AS(name, &(name), EXPORT_REDIRECTED)
#define SERVED_DATA(name) EXPORT_AS(name, &(name), EXPORT_DATA)
#define CHECKED(name) EXPORT_AS(name, NULL, EXPORT_CHECKED)

#define EXPORT_AS(name, address, kind)                                                             \
    static const struct export export_##name __used __section("driver_exports")                    \
        __aligned(8) = {#name, (uint64_t)(address), VERSION_OF_##name, kind}

/* A function that drivers call through a pointer in one of Linux's structures. */
#define CALLBACK(function)                                                                         \
    static const void *const callback_##function __used __section("driver_callbacks") = function

/* The one device. A bus offers it when the driver registers, and `probe` calls that driver's. */
void device_offer(struct device *device, struct device_driver *driver, int (*probe)(void));
void device_withdraw(const struct device_driver *driver);

/* Its class says what puts it to work once the probe has succeeded; NULL takes that back. */
void device_on_ready(void (*start)(void));

/* Between tries at what has failed for want of Linux. */
#define LINUX_RETRY_NS (250 * BH_MS)

/* Whether this is a further try at a probe that waits for Linux, and need not be logged again. */
bool device_is_retrying(void);

/* Undone in reverse when a probe fails. On an error `release` has been called at once. */
int managed_add(void (*release)(void *), void *argument);
void *managed_take(size_t bytes);
void managed_release_all(void);

/* The number of the device's one interrupt. */
enum { DEVICE_IRQ = 1 };

/* How the bus turns that on and off. While it is on and raised, the bus calls interrupt_serve. */
void interrupt_attach(void (*set_enabled)(bool is_enabled));
void interrupt_serve(void);

void power_init(struct device *device);

/* For good, so that no sample has to wait for Linux to wake the device. */
int power_hold(void);

/* Tells Linux again all that the driver wants on. */
void power_repeat(void);
void supplies_repeat(void);

/* As `redirect`, but where the rules say "proceed", a failure counts as done. */
int redirect_or_proceed(enum bh_redirect what, const char *name, int64_t value);

/* A printk's line in the run's log, with the error if it is not 0. */
int log_line(int error, const char *format, va_list arguments);
