/* A thermostat. In every period it reads the temperature from a serial line, switches the heater,
 * and tells Linux. rules.toml gives it the period, the device and the topic. */
#include <bulkhead.h>
#include <stdio.h>

#define TARGET_C 60
#define STALE_NS (200 * BH_MS) /* after so long with no reading, it does not heat blind */
#define LOG_EVERY_JOBS 25

struct reading {
    unsigned celsius;
    uint64_t at_ns; /* 0 before the first */
    unsigned digits_so_far;
};

/* The device sends whole degrees, a line each. A line can arrive in pieces. */
static void read_latest(struct bh_device *heater, struct reading *reading)
{
    char text[64];
    int bytes;
    while ((bytes = bh_device_read(heater, text, sizeof text)) > 0) {
        for (int at = 0; at < bytes; at++) {
            if (text[at] == '\n')
                *reading = (struct reading){reading->digits_so_far, bh_now_ns(), 0};
            else if (text[at] >= '0' && text[at] <= '9')
                reading->digits_so_far = reading->digits_so_far * 10 + (unsigned)(text[at] - '0');
        }
    }
}

int main(void)
{
    struct bh_device heater;
    struct bh_topic temperature;
    int status = bh_device_open(&heater, "heater");
    if (status >= 0)
        status = bh_advertise(&temperature, "temperature");
    if (status < 0) {
        bh_log("cannot start: %s", bh_status_text(status));
        return 1;
    }

    struct reading reading = {0};
    for (unsigned jobs = 1; bh_next_period() == BH_OK; jobs++) {
        read_latest(&heater, &reading);
        bool is_fresh = reading.at_ns && bh_now_ns() - reading.at_ns < STALE_NS;
        bool heats = is_fresh && reading.celsius < TARGET_C;
        bh_device_write(&heater, heats ? "1" : "0", 1);
        if (!is_fresh)
            continue;

        char text[16];
        int bytes = snprintf(text, sizeof text, "%u", reading.celsius);
        bh_publish(&temperature, text, (size_t)bytes);
        if (jobs % LOG_EVERY_JOBS == 0)
            bh_log("%u C, heater %s", reading.celsius, heats ? "on" : "off");
    }
    return 1;
}
