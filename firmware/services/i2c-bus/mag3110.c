/* The MAG3110 magnetometer.
 *
 * Not modelled: the interrupt pin, the sensor's magnetic reset, and the untrimmed offsets of a real
 * part's field and temperature. Standby comes at once. */
#include "axes.h"

enum {
    WHO_AM_I = 0x07,
    SYSMOD = 0x08,
    OFF_X_MSB = 0x09,
    OFF_Z_LSB = 0x0e,
    DIE_TEMP = 0x0f,
    CTRL_REG1 = 0x10,
    CTRL_REG2 = 0x11,
};
enum { AC = 0x01, TM = 0x02, FR = 0x04, OS_SHIFT = 3, OS_MASK = 3, DR_SHIFT = 5 }; /* CTRL_REG1 */
enum { RAW = 0x20 }; /* in CTRL_REG2, whose other bits read as zero */
enum { SYSMOD_STANDBY, SYSMOD_RAW, SYSMOD_CORRECTED };
enum { DEVICE_ID = 0xc4, COUNTS_PER_UT = 10, MOST_COUNTS = 10000, FASTEST_US = 12500 };

static void power_on(struct chip *chip)
{
    chip->registers[WHO_AM_I] = DEVICE_ID;
}

static void write_control(struct chip *chip, uint8_t value, uint64_t now_ns)
{
    uint8_t *control = &chip->registers[CTRL_REG1];
    bool was_active = *control & AC;
    *control = was_active ? (*control & ~(AC | TM)) | (value & (AC | TM)) : value;
    unsigned halvings = (*control >> DR_SHIFT) + (*control >> OS_SHIFT & OS_MASK);
    uint64_t period_ns = FASTEST_US * MICROSECOND_NS << halvings;
    if (!(value & (AC | TM)))
        chip_schedule(chip, BH_NEVER, 0);
    else if (!was_active || !(value & AC))
        chip_schedule(chip, now_ns + period_ns, value & AC ? period_ns : 0);
}

static void update_mode(struct chip *chip)
{
    uint8_t when_active = chip->registers[CTRL_REG2] & RAW ? SYSMOD_RAW : SYSMOD_CORRECTED;
    chip->registers[SYSMOD] = chip->due_ns == BH_NEVER ? SYSMOD_STANDBY : when_active;
}

static bool write_register(struct chip *chip, uint8_t at, uint8_t value, uint64_t now_ns)
{
    if (at == CTRL_REG1)
        write_control(chip, value, now_ns);
    else if (at == CTRL_REG2)
        chip->registers[at] = value & RAW;
    else if (at >= OFF_X_MSB && at <= OFF_Z_LSB) /* 15 bits each, from the top */
        chip->registers[at] = (at - OFF_X_MSB) % 2 ? value & ~1 : value;
    update_mode(chip);
    return true;
}

static uint8_t after_read(struct chip *chip, uint8_t at)
{
    return axes_after_read(chip, at, chip->registers[CTRL_REG1] & FR);
}

static void convert(struct chip *chip, uint64_t count, const struct bh_scene *scene)
{
    uint8_t *registers = chip->registers;
    for (int axis = 0; axis < 3; axis++) {
        const uint8_t *offset = &registers[OFF_X_MSB + 2 * axis];
        double field = (double)scene->field_ut[axis] * COUNTS_PER_UT;
        int32_t counts = quantise(field, -MOST_COUNTS, MOST_COUNTS);
        if (!(registers[CTRL_REG2] & RAW))
            counts -= (int16_t)(offset[0] << 8 | offset[1]) / 2;
        store_big(&registers[OUT_X_MSB + 2 * axis], (uint32_t)counts, 2);
    }
    registers[DIE_TEMP] = (uint8_t)quantise(scene->temperature_c, INT8_MIN, INT8_MAX);
    registers[CTRL_REG1] &= ~TM;
    axes_flag(chip, count);
    update_mode(chip);
}

const struct chip_model mag3110 = {
    .power_on = power_on, .write = write_register, .after_read = after_read, .convert = convert};
