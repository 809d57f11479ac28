/* The process of a driver that runs natively in Linux's kernel. It does what a driver enclave does
 * around the driver: it writes the presets, and publishes the same samples on the same topic. */
#include <errno.h>

#include "can.h"
#include "sensor.h"
#include "sysfs.h"

static void run_sensor(const struct bh_driver_settings *settings)
{
    static struct sensor sensor;
    bool is_sampled = settings->every_us || settings->flags & BH_DRIVER_HAS_INTERRUPT;
    if (is_sampled || settings->presets[0].field[0])
        sensor_open(&sensor, settings);
    if (!is_sampled) {
        bh_note(BH_NOTE_DRIVER_READY, 0);
        return;
    }
    sensor_prepare(&sensor);
    if (has_buffer(&sensor))
        sample_from_buffer(&sensor);
    errno = 0;
    if (!settings->every_us)
        give_up("the driver has no buffer for its chip's interrupt to fill; give `every` instead");
    sample_from_files(&sensor);
}

int main(void)
{
    size_t bytes;
    const struct bh_driver_settings *settings = bh_settings(&bytes);
    errno = 0;
    if (bytes != sizeof *settings || settings->version != BH_DRIVER_VERSION)
        give_up("the driver's settings are missing, or of another version");
    if (settings->device[0])
        can_run(settings);
    run_sensor(settings);
    return 0;
}
