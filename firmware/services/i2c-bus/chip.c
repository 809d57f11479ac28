#include "chip.h"

#include <math.h>
#include <string.h>

bool chip_init(struct chip *chip, uint32_t model)
{
    static const struct chip_model *const models[] = {
        [BH_CHIP_MMA8451] = &mma8451,    [BH_CHIP_MAG3110] = &mag3110,
        [BH_CHIP_MPL3115] = &mpl3115,    [BH_CHIP_ISL29018] = &isl29018,
        [BH_CHIP_MEMORY] = &memory_chip,
    };
    if (model > BH_CHIP_MEMORY || !models[model])
        return false;
    *chip = (struct chip){.model = models[model]};
    chip_reset(chip);
    return true;
}

void chip_reset(struct chip *chip)
{
    memset(chip->registers, 0, sizeof chip->registers);
    chip_schedule(chip, BH_NEVER, 0);
    if (chip->model->power_on)
        chip->model->power_on(chip);
}

void chip_advance(struct chip *chip, const struct feed *feed, uint64_t now_ns)
{
    if (now_ns < chip->due_ns)
        return;
    uint64_t more = chip->period_ns ? (now_ns - chip->due_ns) / chip->period_ns : 0;
    uint64_t last_ns = chip->due_ns + more * chip->period_ns;
    chip->due_ns = chip->period_ns ? last_ns + chip->period_ns : BH_NEVER;
    struct bh_scene scene = feed_sense(feed, last_ns);
    chip->model->convert(chip, 1 + more, &scene);
}

bool chip_transfer(struct chip *chip, const struct bh_i2c_request *request, uint8_t *read,
                   uint64_t now_ns)
{
    const struct chip_model *model = chip->model;
    if (request->write_bytes)
        chip->pointer = request->data[0];
    for (unsigned i = 1; i < request->write_bytes; i++)
        if (!model->write(chip, chip->pointer++, request->data[i], now_ns))
            return false;
    for (unsigned i = 0; i < request->read_bytes; i++) {
        uint8_t at = chip->pointer;
        read[i] = chip->registers[at];
        chip->pointer = model->after_read ? model->after_read(chip, at) : at + 1;
    }
    return true;
}

bool chip_is_interrupting(const struct chip *chip)
{
    return chip->model->is_interrupting && chip->model->is_interrupting(chip);
}

uint64_t chip_next_interrupt_ns(const struct chip *chip)
{
    bool will = chip->model->interrupts && chip->model->interrupts(chip);
    return will && !chip_is_interrupting(chip) ? chip->due_ns : BH_NEVER;
}

int32_t quantise(double counts, int32_t least, int32_t most)
{
    return counts <= least ? least : counts >= most ? most : (int32_t)lround(counts);
}

void store_big(uint8_t *registers, uint32_t value, unsigned bytes)
{
    for (; bytes--; value >>= 8)
        registers[bytes] = (uint8_t)value;
}
