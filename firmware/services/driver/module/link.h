/* Links Linux modules into a driver enclave's zones, or says why it will not.
 *
 * In text that it accepts, no instruction is privileged or calls the kernel, each direct branch
 * stays in the text or is a call to the import that it names, and each other branch goes through
 * the gate. It makes no call of its own, so the host runs it too. */
#pragma once
#include "abi/driver.h"
#include "export.h"
#include "object.h"
#include "zones.h"

enum zone_name { ZONE_TEXT, ZONE_STUBS, ZONE_MARKS, ZONE_CONSTANTS, ZONE_DATA, ZONES };

enum import_kind { IMPORT_SERVED, IMPORT_REDIRECTED, IMPORT_LINKED, IMPORT_MISSING };

struct module_image {
    struct object object;
    const char *name;
    uint32_t places[OBJECT_SECTIONS]; /* 0: that section is not loaded */
    uint64_t init;                    /* 0: it has none */
    unsigned task_reads, maskings;    /* of sp_el0 and DAIF */
};

enum { LINK_POINTERS = 32 };

/* What stands for a function of the runtime's whose address a module takes. */
struct link_pointer {
    uint64_t function, entry;
};

struct linker {
    /* The caller's part. `memory` stands for all from TEXT_START to ZONES_END, and is zero. */
    uint8_t *memory;
    bool (*provide)(uint64_t address,
                    size_t bytes); /* whole pages of it; or NULL if all are there */
    void (*imports)(const char *name, enum import_kind kind); /* or NULL */
    void (*refuses)(const char *module, const char *reason);
    const struct export *exports;
    size_t export_count;
    const char *vermagic;
    bool masks_interrupts;
    uint64_t task; /* the stand-in, which starts a page */
    struct {
        uint64_t on_return, on_call, on_jump, on_tail_call;
    } gate;

    size_t used[ZONES];
    struct module_image modules[BH_DRIVER_MODULES];
    struct link_pointer pointers[LINK_POINTERS];
    size_t module_count, pointer_count;
    unsigned refusals;
};

extern const uint64_t zone_starts[ZONES + 1];

/* False if the file is no module. One that is has every reason against it told, and counted in
 * `refusals`. The file must be aligned to 8, and stay. */
bool link_module(struct linker *linker, const void *file, size_t bytes);

/* A pointer through which the gate lets modules call a function of the runtime's. It is made when
 * first asked for, after a module has been linked. 0, and a refusal, if there is no room. */
uint64_t link_pointer_to(struct linker *linker, uint64_t function);

/* As "function+0x1c", or the bare number outside any function. */
void link_describe(const struct linker *linker, uint64_t address, char *text, size_t capacity);

/* Whether a `brk` there is a WARN, after which Linux goes on. */
bool link_is_warning(const struct linker *linker, uint64_t address);
