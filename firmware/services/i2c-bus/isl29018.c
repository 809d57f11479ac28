/* The ISL29018 light and proximity sensor.
 *
 * Not modelled: the interrupt and its thresholds, and the LED's current and modulation. A
 * conversion takes its time, but averages nothing. */
#include "chip.h"

enum { COMMAND_I, COMMAND_II, DATA_LSB, DATA_MSB, INT_LT_LSB, INT_HT_MSB = 7, TEST };
enum { OPERATION_SHIFT = 5, INTERRUPT_FLAG = 0x04 };                      /* in COMMAND_I */
enum { POWER_DOWN, ALS, IR, PROXIMITY, SOURCE_MASK = 3, CONTINUOUS = 4 }; /* an operation */
enum { RANGE_MASK = 3, RESOLUTION_SHIFT = 2, RESOLUTION_MASK = 3, SCHEME = 0x80 }; /* COMMAND_II */
enum { LEAST_RANGE_LUX = 1000, MOST_BITS = 16, BITS_STEP = 4 };

static unsigned resolution(const struct chip *chip)
{
    return chip->registers[COMMAND_II] >> RESOLUTION_SHIFT & RESOLUTION_MASK;
}

static void start(struct chip *chip, uint64_t now_ns)
{
    static const uint32_t conversions_us[] = {90000, 5630, 351, 21};
    unsigned operation = chip->registers[COMMAND_I] >> OPERATION_SHIFT;
    uint64_t takes_ns = conversions_us[resolution(chip)] * MICROSECOND_NS;
    if ((operation & SOURCE_MASK) == POWER_DOWN)
        chip_schedule(chip, BH_NEVER, 0);
    else
        chip_schedule(chip, now_ns + takes_ns, operation & CONTINUOUS ? takes_ns : 0);
}

static bool write_register(struct chip *chip, uint8_t at, uint8_t value, uint64_t now_ns)
{
    if (at <= COMMAND_II || (at >= INT_LT_LSB && at <= TEST))
        chip->registers[at] = at == COMMAND_I ? value & ~INTERRUPT_FLAG : value;
    if (at == COMMAND_I || (at == COMMAND_II && chip->due_ns != BH_NEVER))
        start(chip, now_ns);
    return true;
}

static void convert(struct chip *chip, uint64_t count, const struct bh_scene *scene)
{
    (void)count;
    uint8_t command = chip->registers[COMMAND_II];
    unsigned source = chip->registers[COMMAND_I] >> OPERATION_SHIFT & SOURCE_MASK;
    int32_t full = 1 << (MOST_BITS - BITS_STEP * resolution(chip));
    double per_lux = (double)full / (LEAST_RANGE_LUX << 2 * (command & RANGE_MASK));
    double lux = source == ALS ? scene->light_lux : scene->infrared_lux;
    if (source == PROXIMITY)
        lux += scene->reflected_lux;
    bool rejects_ambient = source == PROXIMITY && command & SCHEME;
    int32_t counts = rejects_ambient
                         ? quantise(scene->reflected_lux * per_lux, -full / 2, full / 2 - 1)
                         : quantise(lux * per_lux, 0, full - 1);
    chip->registers[DATA_LSB] = (uint8_t)counts;
    chip->registers[DATA_MSB] = (uint8_t)((uint32_t)counts >> 8);
}

const struct chip_model isl29018 = {.write = write_register, .convert = convert};
