/* A simulated chip: registers behind an address pointer, and a converter that keeps its own time.
 *
 * Nothing happens between calls. chip_advance works out what has happened by a given time, so the
 * registers never depend on when the bus enclave was running. */
#pragma once
#include "abi/i2c.h"
#include "bulkhead.h"
#include "feed.h"

#define MICROSECOND_NS UINT64_C(1000)

struct conversion_counts {
    uint64_t made, read, overwritten;
};

struct chip {
    const struct chip_model *model;
    uint8_t registers[256];
    uint8_t pointer;
    uint64_t due_ns;    /* the end of the conversion that is under way, or BH_NEVER */
    uint64_t period_ns; /* to the one after it, or 0 if there is none */
    struct conversion_counts counts;
};

/* Only `write` is required. */
struct chip_model {
    /* Sets the registers that are not zero at power-on. */
    void (*power_on)(struct chip *chip);
    /* False if the chip does not acknowledge the byte. */
    bool (*write)(struct chip *chip, uint8_t at, uint8_t value, uint64_t now_ns);
    /* What reading that register sets off. Returns the register that a burst reads next. */
    uint8_t (*after_read)(struct chip *chip, uint8_t at);
    /* `count` conversions have ended, and the last of them sensed `scene`. */
    void (*convert)(struct chip *chip, uint64_t count, const struct bh_scene *scene);
    /* Whether a conversion raises the interrupt line, and whether it is raised. */
    bool (*interrupts)(const struct chip *chip);
    bool (*is_interrupting)(const struct chip *chip);
};

extern const struct chip_model mma8451, mag3110, mpl3115, isl29018, memory_chip;

/* False for an unknown enum bh_chip_model. */
bool chip_init(struct chip *chip, uint32_t model);

void chip_advance(struct chip *chip, const struct feed *feed, uint64_t now_ns);

/* For a chip that has been advanced to `now_ns`. False if a byte was not acknowledged. */
bool chip_transfer(struct chip *chip, const struct bh_i2c_request *request, uint8_t *read,
                   uint64_t now_ns);

bool chip_is_interrupting(const struct chip *chip);

/* When its line will rise if nobody talks to it, or BH_NEVER. */
uint64_t chip_next_interrupt_ns(const struct chip *chip);

/* For the models */

void chip_reset(struct chip *chip);

static inline void chip_schedule(struct chip *chip, uint64_t due_ns, uint64_t period_ns)
{
    chip->due_ns = due_ns;
    chip->period_ns = period_ns;
}

/* The nearest count that the converter has. */
int32_t quantise(double counts, int32_t least, int32_t most);

/* The most significant byte first. */
void store_big(uint8_t *registers, uint32_t value, unsigned bytes);
