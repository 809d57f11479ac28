/* All that the core asks of an architecture and a board.
 *
 * The architecture's arch.h adds `struct arch_context`, `struct arch_core`, `struct arch_client`
 * and these, which it may inline:
 *   arch_own()                       the `arch` of this core's struct core
 *   arch_core()                      this core's number
 *   arch_now()                       the counter that every partition shares
 *   arch_relax()                     one turn of a spin
 *   arch_virtual(), arch_physical()  between physical addresses and the kernel's view of them
 *   arch_set_result()                what a thread's call returns
 *   arch_frame_pointer(), arch_link_register(), arch_stack_pointer()  of a stopped thread */
#pragma once
#include "abi/upcall.h"
#include "arch.h"
#include "kernel/core/base.h"

uint64_t arch_ticks_per_second(void);
void arch_zero_page(void *page);

/* Makes what was written to the page safe to execute, with the caches on or off. */
void arch_publish_code(const void *page);

void arch_context_init(struct arch_context *context, uint64_t entry, uint64_t stack,
                       uint64_t argument);
void arch_context_retire(const struct arch_context *context);

/* The general registers. Whatever a frame holds, the context stays an enclave's. */
void arch_context_store(const struct arch_context *context, struct bh_trap_frame *frame);
void arch_context_load(struct arch_context *context, const struct bh_trap_frame *frame);

/* Sets the registers of Linux's thread on core 0 as at power-on. */
void arch_boot_linux(void);

/* Drop cached translations: of one page, or of a whole space. */
void arch_forget_page(uint16_t asid, uint64_t address);
void arch_forget_space(uint16_t asid);

/* If this core has that context's space loaded, it now has this one. */
void arch_change_space(const struct arch_context *context, const uint64_t *root, uint16_t asid);

/* For pages of the window. Once closed, no core of Linux's reaches them. */
void arch_fence_close(uint64_t address, uint32_t pages);
void arch_fence_open(uint64_t address);

/* A client's first registers, and its turn: Linux's thread on this core goes on in its view. */
struct channel;
void arch_client_init(struct arch_client *client, uint64_t entry, uint64_t stack,
                      uint64_t argument);
void arch_open_view(struct channel *channel, unsigned number);

/* Drops what every core has cached of the views, Linux's own included. */
void arch_forget_views(void);

/* None of these waits. */
struct serial_driver {
    size_t (*read)(unsigned port, uint8_t *data, size_t capacity);
    size_t (*write)(unsigned port, const uint8_t *data, size_t bytes);
    /* Asks for one call of device_interrupt, when the port can be read or written. */
    void (*listen)(unsigned port, bool readable, bool writable);
    /* False, and no change, if the port cannot come close enough to that rate. */
    bool (*set_baud)(unsigned port, uint64_t baud);
};

struct board {
    const struct bh_rules *rules;
    struct bh_trace_window *trace;
    const uint8_t *seed;                   /* BH_SEED_BYTES that are secret, and new at each boot */
    uint64_t pool_address, pool_bytes;     /* secure memory for the partitions */
    uint64_t fenced_address, fenced_bytes; /* more for them, which only the fence hides */
    uint64_t linux_address, linux_bytes;   /* Linux's own memory, up to the tenants' window */
    uint64_t preemption_ticks;             /* to leave a thread and come back to it, at most */
    const struct serial_driver *serial;
    uint64_t card_pages[BH_MAX_DEVICES]; /* where each device that is a card has its registers */
    void (*unmask_card)(unsigned port);  /* for one call of device_interrupt */
};

/* Makes another core enter the kernel and choose again. */
void platform_kick(unsigned core);

/* Raises Linux's doorbell interrupt. */
void platform_doorbell(void);

_Noreturn void platform_power_off(void);
