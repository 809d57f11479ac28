/* 256 registers that keep what is written. */
#include "chip.h"

static bool write_register(struct chip *chip, uint8_t at, uint8_t value, uint64_t now_ns)
{
    (void)now_ns;
    chip->registers[at] = value;
    return true;
}

const struct chip_model memory_chip = {.write = write_register};
