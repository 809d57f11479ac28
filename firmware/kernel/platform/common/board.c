/* What every real board does alike. board.h is the platform's own. */
#include "board.h"

#include "chip.h"
#include "image.h"
#include "kernel/core/partition.h"
#include "kernel/drivers/gic.h"
#include "kernel/drivers/link.h"
#include "kernel/drivers/wires.h"
#include "platform.h"
#include "ports.h"

_Static_assert(sizeof(struct bh_setup) <= BOARD_RULES - BOARD_SETUP, "the set-up fits");

static struct board this_board = {
    .pool_address = BOARD_POOL,
    .pool_bytes = BOARD_POOL_BYTES,
    .fenced_address = BOARD_FENCED_POOL,
    .fenced_bytes = BOARD_FENCED_POOL_BYTES,
    .linux_address = BOARD_RAM,
    .linux_bytes = BOARD_LINUX_BYTES,
    .preemption_ticks = BOARD_TICKS_PER_SECOND / 100000, /* 10 us; no board has measured it */
};

static bool stopped;

static const struct bh_setup *setup(void)
{
    return arch_virtual(BOARD_SETUP);
}

static bool has_link(void)
{
    return setup()->link.kind == BH_PORT_UART;
}

static void take_own_interrupts(void)
{
    gic_take_for_kernel(BOARD_SECURE_TIMER_INTID);
    gic_take_for_kernel(BOARD_KICK_INTID);
}

static void empty_trace(struct bh_trace_window *window)
{
    memset(window, 0, offsetof(struct bh_trace_window, rings));
    for (unsigned core = 0; core < BH_MAX_CORES; core++)
        for (unsigned id = 0; id < BH_MAX_PARTITIONS; id++)
            memset(&window->rings[core][id], 0, offsetof(struct bh_trace_ring, records));
}

static void open_link(void)
{
    struct bh_hello hello = {0};
    image_identify(setup(), &hello);
    chip_serial_number(hello.serial_number);
    link_init(chip_open_link(setup()), setup()->link.number, this_board.trace, &hello);
}

const struct board *platform_init(void)
{
    gic_init(BOARD_GICD, BOARD_GICC);
    take_own_interrupts();
    this_board.rules = arch_virtual(BOARD_RULES);
    this_board.linux_bytes -= this_board.rules->tenancy.window_pages * PAGE_BYTES;
    this_board.trace = arch_virtual(BOARD_TRACE);
    this_board.serial = ports_init(setup());
    empty_trace(this_board.trace);
    board = &this_board; /* so that a panic from here on leaves its record */
    if (has_link())
        open_link();
    cores_release(BH_MAX_CORES);
    chip_start_cores();
    while (has_link() && !link_is_started())
        nap_briefly();
    this_board.seed = chip_accept_handoff();
    image_place_linux_parts();
    return &this_board;
}

_Noreturn static void park(void)
{
    gic_leave();
    for (;;)
        INSTRUCTION("wfi");
}

_Noreturn static void serve_link(void)
{
    bool may_sleep = chip_listen_to_link(setup());
    for (;;) {
        uint64_t due_ticks = link_step();
        if (wires_are_ready())
            gic_send(BOARD_LINK_INTID, 0);
        if (may_sleep && due_ticks)
            nap_until(due_ticks);
    }
}

void platform_join(void)
{
    gic_join();
    take_own_interrupts();
    if (has_link() && arch_core() == LINK_CORE)
        serve_link();
    if (arch_core() >= this_board.rules->core_count)
        park();
}

void platform_reset_linux_core(void)
{
    gic_drop_linux_signals();
}

void platform_kick(unsigned core)
{
    gic_send(BOARD_KICK_INTID, core);
}

/* Linux's own interrupts could not end a sleep in the kernel. */
bool platform_traps_wfi(void)
{
    return false;
}

void platform_interrupt(void)
{
    unsigned interrupt = gic_begin();
    if (__atomic_load_n(&stopped, __ATOMIC_ACQUIRE))
        park();
    if (interrupt == BOARD_SECURE_TIMER_INTID)
        alarm_set(NEVER);
    else
        ports_interrupt(interrupt & GIC_INTID_MASK);
    gic_end(interrupt);
}

void platform_idle(uint64_t until_ticks)
{
    uint32_t mask = gic_mute_linux();
    alarm_set(until_ticks);
    INSTRUCTION("dsb sy; wfi");
    gic_unmute_linux(mask);
}

void platform_doorbell(void)
{
    gic_raise(BOARD_DOORBELL_INTID);
}

/* After a crash, or under the rig, memory is left for the link and for a debugger to read. */
void platform_power_off(void)
{
    __atomic_store_n(&stopped, true, __ATOMIC_RELEASE);
    for (unsigned core = 0; core < (has_link() ? LINK_CORE : BH_MAX_CORES); core++)
        platform_kick(core);
    if (has_link())
        link_report_stop(crash_reason);
    else if (!crash_reason[0])
        chip_power_off();
    park();
}
