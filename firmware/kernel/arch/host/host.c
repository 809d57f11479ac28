#include "host.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernel/core/device.h"
#include "window.h"

struct host host;
_Thread_local unsigned host_core;

struct arch_core *arch_own(void)
{
    return &cores[host_core].arch;
}

unsigned arch_core(void)
{
    return host_core;
}

uint64_t arch_now(void)
{
    return host.now_ticks;
}

uint64_t arch_ticks_per_second(void)
{
    return HOST_TICKS_PER_SECOND;
}

/* Unlike a core, the thread that is waited for may not be running. */
void arch_relax(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
}

void arch_zero_page(void *page)
{
    memset(page, 0, PAGE_BYTES);
}

void arch_publish_code(const void *page)
{
    host.published_code = page;
    window_note_cleaning(page);
}

void arch_context_init(struct arch_context *context, uint64_t entry, uint64_t stack,
                       uint64_t argument)
{
    context->entry = entry;
    context->stack = stack;
    context->argument = argument;
}

void arch_context_store(const struct arch_context *context, struct bh_trap_frame *frame)
{
    *frame = (struct bh_trap_frame){
        .x = {context->argument}, .sp = context->stack, .pc = context->entry};
}

void arch_context_load(struct arch_context *context, const struct bh_trap_frame *frame)
{
    arch_context_init(context, frame->pc, frame->sp, frame->x[0]);
}

void arch_context_retire(const struct arch_context *context)
{
    host.retired_contexts++;
}

void arch_forget_page(uint16_t asid, uint64_t address)
{
    host.forgotten_asid = asid;
    host.forgotten_address = address;
    window_note_forgetting(address);
}

void arch_forget_space(uint16_t asid)
{
    arch_forget_page(asid, NEVER);
}

void arch_client_init(struct arch_client *client, uint64_t entry, uint64_t stack, uint64_t argument)
{
    *client = (struct arch_client){entry, stack, argument};
}

void arch_open_view(struct channel *channel, unsigned number)
{
    host.open_view = channel;
}

void arch_forget_views(void)
{
    host.views_forgotten++;
}

void arch_change_space(const struct arch_context *context, const uint64_t *root, uint16_t asid)
{
    host.changed_root = root;
    host.changed_asid = asid;
}

void arch_boot_linux(void)
{
    host.linux_boots++;
}

void platform_kick(unsigned core)
{
    host.kicks[core]++;
}

void platform_doorbell(void)
{
    host.doorbells++;
}

void panic(const char *reason)
{
    host.stop_reason = reason;
    if (host.on_stop)
        longjmp(*host.on_stop, 1);
    fprintf(stderr, "the kernel stopped: %s\n", reason);
    abort();
}

void platform_power_off(void)
{
    panic("power off");
}

static size_t port_read(unsigned number, uint8_t *data, size_t capacity)
{
    struct host_port *port = &host.ports[number];
    size_t bytes = min(capacity, port->arrived - port->read);
    memcpy(data, port->input + port->read, bytes);
    port->read += bytes;
    return bytes;
}

static size_t port_write(unsigned number, const uint8_t *data, size_t offered)
{
    struct host_port *port = &host.ports[number];
    size_t bytes = min(offered, port->accepted - port->sent);
    memcpy(port->output + port->sent, data, bytes);
    port->sent += bytes;
    return bytes;
}

static void port_listen(unsigned number, bool readable, bool writable)
{
    host.ports[number].wants_readable = readable;
    host.ports[number].wants_writable = writable;
}

static bool port_set_baud(unsigned number, uint64_t baud)
{
    if (baud)
        host.ports[number].baud = baud;
    return baud;
}

const struct serial_driver host_serial = {port_read, port_write, port_listen, port_set_baud};

void host_unmask_card(unsigned number)
{
    port_listen(number, true, false);
}

void host_interrupts(void)
{
    for (unsigned number = 0; number < BH_MAX_DEVICES; number++) {
        const struct host_port *port = &host.ports[number];
        if ((port->wants_readable && port->read < port->arrived) ||
            (port->wants_writable && port->sent < port->accepted)) {
            port_listen(number, false, false);
            device_interrupt(number);
        }
    }
}
