/* Links the payload's modules, which the loader has verified, and seals their code. */
#include "lib/api/backend.h"
#include "parts.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker names them
extern const struct export __start_driver_exports[], __stop_driver_exports[];
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern const uint64_t __start_driver_callbacks[], __stop_driver_callbacks[];

enum { REASONS_LOGGED = 16 };

struct linker linker;

static bool provide(uint64_t address, size_t bytes)
{
    return bh_map((void *)address, bytes, BH_READ | BH_WRITE | BH_SECURE) == BH_OK;
}

static void refuses(const char *module, const char *reason)
{
    if (linker.refusals <= REASONS_LOGGED)
        bh_log("%s: %s", module, reason);
}

static void seal(enum zone_name zone, unsigned access)
{
    int status = bh_protect((void *)zone_starts[zone], whole_pages(linker.used[zone]), access);
    if (status < 0)
        give_up("cannot protect the driver's code: %s", bh_status_text(status));
}

static void link_payload(void)
{
    size_t payload_bytes, at = 0;
    const uint8_t *payload = bh_payload(&payload_bytes);
    if (!settings->module_bytes[0])
        give_up("the settings list no module");
    for (size_t index = 0; index < BH_DRIVER_MODULES && settings->module_bytes[index]; index++) {
        size_t bytes = settings->module_bytes[index];
        if (at + bytes > payload_bytes)
            give_up("the payload is shorter than the modules that the settings list");
        link_module(&linker, payload + at, bytes);
        at += (bytes + BH_MODULE_ALIGN - 1) / BH_MODULE_ALIGN * BH_MODULE_ALIGN;
    }
    bh_protect((void *)payload, payload_bytes, BH_READ);
}

void modules_load(void)
{
    linker.memory = (uint8_t *)TEXT_START;
    linker.provide = provide;
    linker.refuses = refuses;
    linker.exports = __start_driver_exports;
    linker.export_count = (size_t)(__stop_driver_exports - __start_driver_exports);
    linker.vermagic = linux_vermagic;
    linker.masks_interrupts = settings->flags & BH_DRIVER_MASKS_INTERRUPTS;
    linker.task = (uint64_t)task_stand_in();
    linker.gate.on_return = (uint64_t)gate_on_return;
    linker.gate.on_call = (uint64_t)gate_on_call;
    linker.gate.on_jump = (uint64_t)gate_on_jump;
    linker.gate.on_tail_call = (uint64_t)gate_on_tail_call;
    link_payload();
    for (const uint64_t *each = __start_driver_callbacks; each < __stop_driver_callbacks; each++)
        link_pointer_to(&linker, *each);
    if (linker.refusals) {
        bh_note(BH_NOTE_DRIVER_REFUSED, linker.refusals);
        give_up("the load is refused; `bulkhead driver check` gives every reason");
    }
    seal(ZONE_TEXT, BH_READ | BH_EXECUTE);
    seal(ZONE_STUBS, BH_READ | BH_EXECUTE);
    seal(ZONE_MARKS, BH_READ);
    seal(ZONE_CONSTANTS, BH_READ);
    for (uint64_t depth = 0; depth < GATE_DEPTH; depth++)
        map_secure(GATE_STACKS + (depth << GATE_STRIDE_BITS), GATE_STACK_BYTES, "stacks");
}

void *pointer_for_driver(const void *callback)
{
    return (void *)link_pointer_to(&linker, (uint64_t)callback);
}

void modules_init(void)
{
    for (size_t index = 0; index < linker.module_count; index++) {
        int (*init)(void) = (int (*)(void))linker.modules[index].init;
        int error = init ? GATED(init)() : 0;
        if (error < 0)
            give_up("%s: its init failed with error %d", linker.modules[index].name, error);
    }
}
