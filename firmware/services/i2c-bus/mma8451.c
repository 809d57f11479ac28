/* The MMA8451Q accelerometer. Its INT1 pin is the interrupt line.
 *
 * Not modelled: the FIFO, the high-pass filter, the motion, transient, tap and orientation
 * detectors, auto-sleep, self-test, oversampling and the pins' polarity. Their settings are kept,
 * to no effect. A reset takes no time. */
#include "axes.h"

enum {
    F_SETUP = 0x09,
    TRIG_CFG = 0x0a,
    SYSMOD = 0x0b,
    INT_SOURCE = 0x0c,
    WHO_AM_I = 0x0d,
    XYZ_DATA_CFG = 0x0e,
    PL_STATUS = 0x10,
    PL_CFG = 0x11,
    PL_BF_ZCOMP = 0x13,
    P_L_THS_REG = 0x14,
    FF_MT_SRC = 0x16,
    FF_MT_THS = 0x17,
    FF_MT_COUNT = 0x18,
    TRANSIENT_CFG = 0x1d,
    TRANSIENT_SRC = 0x1e,
    TRANSIENT_THS = 0x1f,
    TRANSIENT_COUNT = 0x20,
    PULSE_SRC = 0x22,
    CTRL_REG1 = 0x2a,
    CTRL_REG2 = 0x2b,
    CTRL_REG4 = 0x2d,
    CTRL_REG5 = 0x2e,
    OFF_X = 0x2f,
    OFF_Z = 0x31,
};
enum { ACTIVE = 0x01, F_READ = 0x02, DR_SHIFT = 3, DR_MASK = 7 }; /* in CTRL_REG1 */
enum { RST = 0x40 };                                              /* in CTRL_REG2 */
enum { DRDY = 0x01 }; /* in INT_SOURCE, CTRL_REG4 (enabled) and CTRL_REG5 (to INT1) */
enum { FS_MASK = 3, FS_8G = 2, SYSMOD_WAKE = 1, DEVICE_ID = 0x1a };
enum { COUNTS_PER_G = 4096, OFFSETS_PER_G = 512, MOST_COUNTS = 8191, UNUSED_BITS = 2 };

#define G_M_S2 9.80665

static void power_on(struct chip *chip)
{
    chip->registers[WHO_AM_I] = DEVICE_ID;
    chip->registers[PL_CFG] = 0x80;
    chip->registers[PL_BF_ZCOMP] = 0x44;
    chip->registers[P_L_THS_REG] = 0x84;
}

static bool is_counting(const struct chip *chip)
{
    return chip->registers[CTRL_REG4] & DRDY;
}

static void update_source(struct chip *chip)
{
    bool is_ready = chip->registers[AXES_STATUS] & ZYXDR;
    chip->registers[INT_SOURCE] = is_ready && is_counting(chip) ? DRDY : 0;
}

static void write_control(struct chip *chip, uint8_t value, uint64_t now_ns)
{
    static const uint32_t periods_us[] = {1250, 2500, 5000, 10000, 20000, 80000, 160000, 640000};
    uint8_t *control = &chip->registers[CTRL_REG1];
    bool was_active = *control & ACTIVE;
    *control = was_active ? (*control & ~ACTIVE) | (value & ACTIVE) : value;
    chip->registers[SYSMOD] = value & ACTIVE ? SYSMOD_WAKE : 0;
    if (!(value & ACTIVE)) {
        chip_schedule(chip, BH_NEVER, 0);
    } else if (!was_active) {
        uint64_t period_ns = periods_us[value >> DR_SHIFT & DR_MASK] * MICROSECOND_NS;
        chip_schedule(chip, now_ns + 2 * period_ns + BH_MS, period_ns); /* its turn-on time */
        chip->registers[AXES_STATUS] = 0;
    }
}

static bool is_writable(uint8_t at, bool is_active)
{
    if (at == FF_MT_THS || at == FF_MT_COUNT || at == TRANSIENT_THS || at == TRANSIENT_COUNT)
        return true;
    if (is_active || at == PL_STATUS || at == FF_MT_SRC || at == TRANSIENT_SRC || at == PULSE_SRC)
        return false;
    return at == F_SETUP || at == TRIG_CFG || (at >= XYZ_DATA_CFG && at <= FF_MT_COUNT) ||
           (at >= TRANSIENT_CFG && at <= OFF_Z);
}

static bool write_register(struct chip *chip, uint8_t at, uint8_t value, uint64_t now_ns)
{
    if (at == CTRL_REG2 && value & RST)
        chip_reset(chip);
    else if (at == CTRL_REG1)
        write_control(chip, value, now_ns);
    else if (is_writable(at, chip->registers[CTRL_REG1] & ACTIVE))
        chip->registers[at] = value;
    update_source(chip);
    return true;
}

static uint8_t after_read(struct chip *chip, uint8_t at)
{
    /* Not one that is left from before the interrupt was enabled. */
    bool was_unread = chip->registers[INT_SOURCE] & DRDY &&
                      chip->counts.made > chip->counts.read + chip->counts.overwritten;
    uint8_t next = axes_after_read(chip, at, chip->registers[CTRL_REG1] & F_READ);
    update_source(chip);
    chip->counts.read += was_unread && !(chip->registers[INT_SOURCE] & DRDY);
    return next;
}

static void convert(struct chip *chip, uint64_t count, const struct bh_scene *scene)
{
    unsigned range = chip->registers[XYZ_DATA_CFG] & FS_MASK;
    int counts_per_g = COUNTS_PER_G >> (range > FS_8G ? FS_8G : range);
    for (int axis = 0; axis < 3; axis++) {
        double offset_g = (double)(int8_t)chip->registers[OFF_X + axis] / OFFSETS_PER_G;
        double force_g = scene->acceleration_m_s2[axis] / G_M_S2 + offset_g;
        int32_t counts = quantise(force_g * counts_per_g, -MOST_COUNTS - 1, MOST_COUNTS);
        store_big(&chip->registers[OUT_X_MSB + 2 * axis], (uint32_t)counts << UNUSED_BITS, 2);
    }
    uint64_t overwritten = axes_flag(chip, count);
    update_source(chip);
    if (is_counting(chip)) {
        chip->counts.made += count;
        chip->counts.overwritten += overwritten;
    }
}

static bool interrupts(const struct chip *chip)
{
    return chip->registers[CTRL_REG4] & chip->registers[CTRL_REG5] & DRDY;
}

static bool is_interrupting(const struct chip *chip)
{
    return chip->registers[INT_SOURCE] & chip->registers[CTRL_REG5];
}

const struct chip_model mma8451 = {power_on, write_register, after_read,
                                   convert,  interrupts,     is_interrupting};
