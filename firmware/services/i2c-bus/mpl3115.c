/* The MPL3115A2 barometer and altimeter.
 *
 * Not modelled: the FIFO, interrupts, raw output, and the registers of changes, extremes and
 * alarms. Oversampling takes its time, but averages nothing. */
#include <math.h>

#include "chip.h"

enum {
    STATUS = 0x00,
    OUT_P_MSB = 0x01,
    OUT_T_MSB = 0x04,
    OUT_T_LSB = 0x05,
    DR_STATUS = 0x06,
    WHO_AM_I = 0x0c,
    F_SETUP = 0x0f,
    SYSMOD = 0x11,
    PT_DATA_CFG = 0x13,
    BAR_IN_MSB = 0x14,
    CTRL_REG1 = 0x26,
    CTRL_REG2 = 0x27,
    OFF_P = 0x2b,
    OFF_T = 0x2c,
    OFF_H = 0x2d,
};
enum { SBYB = 0x01, OST = 0x02, RST = 0x04, OS_SHIFT = 3, OS_MASK = 7, ALT = 0x80 }; /* CTRL_REG1 */
enum { ST_MASK = 0x0f };                                    /* in CTRL_REG2 */
enum { TDR = 0x02, PDR = 0x04, PTDR = 0x08, OW_SHIFT = 4 }; /* in STATUS */
enum { EVENT_ENABLES = 0x07, ENABLE_TO_FLAG_SHIFT = 1 };    /* in PT_DATA_CFG */
enum { DEVICE_ID = 0xc4, SEA_LEVEL_PA = 101326, BAR_IN_PA = 2, OFF_P_PA = 4 };
enum { COUNTS_PER_PA = 4, COUNTS_PER_M = 16, COUNTS_PER_C = 16, UNUSED_BITS = 4 };
enum { P_COUNTS = 1 << 20, T_COUNTS = 1 << 12 };

static void power_on(struct chip *chip)
{
    chip->registers[WHO_AM_I] = DEVICE_ID;
    store_big(&chip->registers[BAR_IN_MSB], SEA_LEVEL_PA / BAR_IN_PA, 2);
}

static void write_control(struct chip *chip, uint8_t value, uint64_t now_ns)
{
    static const uint16_t conversions_ms[] = {6, 10, 18, 34, 66, 130, 258, 512};
    uint8_t *control = &chip->registers[CTRL_REG1];
    uint8_t before = *control;
    *control = before & SBYB ? (before & ~(SBYB | OST)) | (value & (SBYB | OST)) : value;
    chip->registers[SYSMOD] = value & SBYB;
    uint64_t end_ns = now_ns + conversions_ms[*control >> OS_SHIFT & OS_MASK] * BH_MS;
    if (value & ~before & (SBYB | OST))
        chip->due_ns = end_ns;
    else if (!(value & (SBYB | OST)))
        chip->due_ns = BH_NEVER;
    chip->period_ns = value & SBYB ? BH_SECOND << (chip->registers[CTRL_REG2] & ST_MASK) : 0;
}

static bool write_register(struct chip *chip, uint8_t at, uint8_t value, uint64_t now_ns)
{
    if (at == CTRL_REG1 && value & RST) {
        chip_reset(chip);
        return false; /* The reset takes its I2C interface with it. */
    }
    if (at == CTRL_REG1)
        write_control(chip, value, now_ns);
    else if (at == F_SETUP || (at >= PT_DATA_CFG && at <= OFF_H))
        chip->registers[at] = value;
    return true;
}

static void set_status(struct chip *chip, uint8_t status)
{
    chip->registers[STATUS] = chip->registers[DR_STATUS] = status;
}

static uint8_t after_read(struct chip *chip, uint8_t at)
{
    if (at == OUT_P_MSB || at == OUT_T_MSB) {
        uint8_t flag = at == OUT_P_MSB ? PDR : TDR;
        uint8_t status = chip->registers[STATUS] & ~(flag | flag << OW_SHIFT);
        set_status(chip, status & (PDR | TDR) ? status : 0);
    }
    return at == OUT_T_LSB ? STATUS : at + 1;
}

static int32_t pressure_or_altitude(const uint8_t *registers, double sensed_pa)
{
    double pressure_pa = fmax(0, sensed_pa + (int8_t)registers[OFF_P] * OFF_P_PA);
    if (!(registers[CTRL_REG1] & ALT))
        return quantise(pressure_pa * COUNTS_PER_PA, 0, P_COUNTS - 1);
    double sea_level_pa =
        fmax(1, (registers[BAR_IN_MSB] << 8 | registers[BAR_IN_MSB + 1]) * BAR_IN_PA);
    double altitude_m = 44330.77 * (1 - pow(pressure_pa / sea_level_pa, 0.1902632));
    return quantise((altitude_m + (int8_t)registers[OFF_H]) * COUNTS_PER_M, -P_COUNTS / 2,
                    P_COUNTS / 2 - 1);
}

static void convert(struct chip *chip, uint64_t count, const struct bh_scene *scene)
{
    uint8_t *registers = chip->registers;
    int32_t pressure = pressure_or_altitude(registers, scene->pressure_pa);
    int32_t temperature =
        quantise((double)scene->temperature_c * COUNTS_PER_C + (int8_t)registers[OFF_T],
                 -T_COUNTS / 2, T_COUNTS / 2 - 1);
    store_big(&registers[OUT_P_MSB], (uint32_t)pressure << UNUSED_BITS, 3);
    store_big(&registers[OUT_T_MSB], (uint32_t)temperature << UNUSED_BITS, 2);

    uint8_t flags = (registers[PT_DATA_CFG] & EVENT_ENABLES) << ENABLE_TO_FLAG_SHIFT;
    uint8_t unread = count > 1 ? flags : registers[STATUS] & flags;
    set_status(chip, registers[STATUS] | flags | unread << OW_SHIFT);
    if (!(registers[CTRL_REG1] & SBYB)) /* While it is active, OST stays set. */
        registers[CTRL_REG1] &= ~OST;
}

const struct chip_model mpl3115 = {
    .power_on = power_on, .write = write_register, .after_read = after_read, .convert = convert};
