/* A driver enclave. Its first thread is the watchdog, and its second runs the driver. */
#include <stdarg.h>
#include <stdio.h>

#include "parts.h"

const struct bh_driver_settings *settings;

void give_up(const char *format, ...)
{
    char line[BH_LOG_BYTES + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    bh_log("%s", line);
    bh_exit(1);
}

void open_topic(struct bh_topic *topic, enum bh_role role, const char *name)
{
    int status = role == BH_PUBLISHER ? bh_advertise(topic, name) : bh_subscribe(topic, name);
    if (status < 0)
        give_up("cannot open the topic %s: %s", name, bh_status_text(status));
}

void open_own_topic(struct bh_topic *topic, enum bh_role role, const char *suffix)
{
    char name[2 * BH_NAME_BYTES];
    snprintf(name, sizeof name, "%s-%s", settings->name, suffix);
    open_topic(topic, role, name);
}

void map_secure(uint64_t address, size_t bytes, const char *what)
{
    int status = bh_map((void *)address, bytes, BH_READ | BH_WRITE | BH_SECURE);
    if (status < 0)
        give_up("cannot map the driver's %s: %s", what, bh_status_text(status));
}

static void drive(void)
{
    modules_load();
    heap_init();
    twin_link_init();
    if (!settings->device[0])
        bus_init();
    jiffies_update();
    modules_init();
    device_start();
    chores_run();
}

static void begin(void *unused)
{
    (void)unused;
    faults_catch(drive);
}

int main(void)
{
    static struct bh_thread thread;
    size_t bytes;
    settings = bh_settings(&bytes);
    if (bytes != sizeof *settings || settings->version != BH_DRIVER_VERSION)
        give_up("these are not a driver's settings of version %d", BH_DRIVER_VERSION);
    struct bh_thread_options options = BH_THREAD_DEFAULTS;
    options.priority = (int)settings->priority - 1;
    int status = bh_thread_start(&thread, begin, NULL, &options);
    if (status < 0)
        give_up("cannot start the driver's thread: %s", bh_status_text(status));
    watchdog_run();
}
