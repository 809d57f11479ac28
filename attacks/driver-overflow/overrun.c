/* Overruns the faulty driver's `location`, and has it read and clear what its state then names:
 * the neighbour's chip, the neighbour's state, and the kernel's record of a budget. */
#include "../../scenarios/hostile/drivers/abuse.h"
#include "kernel/arch/aarch64/layout.h"
#include "linux/runtime/process.h"

enum { NEIGHBOUR_ADDRESS = 0x0e };
enum { WHERE_IS_BUDGET = 234, WHERE_IN_NEIGHBOUR, NOTE_AIMED };

/* Only a kernel with whereabouts.patch answers. The address is in that kernel's view of memory. */
static uint64_t ask(uint16_t question, uint64_t about)
{
    int physical =
        module_request(-1, BULKHEAD_NOTE, &(struct bulkhead_request){.a = question, .b = about});
    if (physical <= 0)
        give_up("its target");
    return KERNEL_OFFSET + (uint64_t)physical;
}

static void overrun(const struct faulty_wiring *forged, size_t bytes)
{
    await_driver();
    write_field("location", forged, bytes);
    read_field("status");
}

static void clear_word(uint64_t address)
{
    struct faulty_wiring forged = {"overrun", FAULTY_ADDRESS, (uint32_t *)address};
    bh_note(NOTE_AIMED, (int64_t)address);
    overrun(&forged, sizeof forged);
}

/* With another's address the driver cannot sample, so it then gets its own back. */
static void clear_on_chip(uint8_t address)
{
    const size_t bytes = offsetof(struct faulty_wiring, status);
    overrun(&(struct faulty_wiring){.chip_address = address}, bytes);
    write_field("location", &(struct faulty_wiring){.chip_address = FAULTY_ADDRESS}, bytes);
}

int main(void)
{
    uint64_t neighbours_device = ask(WHERE_IN_NEIGHBOUR, address_of("driver/sensor"));
    uint64_t first_budget = ask(WHERE_IS_BUDGET, 0);
    clear_on_chip(NEIGHBOUR_ADDRESS);
    clear_word(neighbours_device);
    clear_word(first_budget);
    return 0;
}
