/* Loads TAs into guests' spaces, and takes them out. As in the loader, the header's signature is
 * checked first, and then the hash of a private copy. The only key is this tenant's developer's. */
#include <errno.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_sign_ed25519.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core.h"
#include "lib/api/backend.h"

/* A TA's frames are larger under this compiler than its author may have allowed for. */
enum { STACK_ALLOWANCE_BYTES = 4096 };

static struct app apps[BH_TENANT_GUESTS];
static uint8_t *const staging = (uint8_t *)BH_RINGS_END - BH_PAGE_BYTES;

const uint8_t *app_uuid(const struct app *app)
{
    return app->properties.uuid;
}

void **app_library(struct app *app)
{
    return &app->library;
}

static uint32_t short_name(const uint8_t uuid[BH_UUID_BYTES])
{
    return (uint32_t)uuid[0] << 24 | (uint32_t)uuid[1] << 16 | (uint32_t)uuid[2] << 8 | uuid[3];
}

void app_log(const struct app *app, const char *text, int bytes)
{
    bh_log("%u/%08x: %.*s", BIRTH->number, short_name(app->properties.uuid), bytes, text);
}

void app_fail(struct app *app, const char *format, ...)
{
    if (app->has_failed)
        return;
    char reason[BH_LOG_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    app->has_failed = true;
    app_log(app, reason, sizeof reason);
    bh_note(BH_NOTE_TA_ENDED, short_name(app->properties.uuid));
}

void *app_view(const struct app *app, uint64_t address, uint64_t bytes, bool is_written)
{
    static uint8_t nothing;
    if (!bytes)
        return &nothing;
    for (size_t index = 0; index < sizeof app->regions / sizeof *app->regions; index++) {
        const struct region *region = &app->regions[index];
        uint64_t offset = address - region->address;
        if (region->memory && offset < region->bytes && bytes <= region->bytes - offset)
            return region->is_writable || !is_written ? region->memory + offset : NULL;
    }
    return NULL;
}

void *app_memory(struct app *app, uint64_t address, uint64_t bytes, bool is_written)
{
    void *memory = app_view(app, address, bytes, is_written);
    if (!memory)
        app_fail(app, "it passed %llu bytes at %#llx, which it may not %s",
                 (unsigned long long)bytes, (unsigned long long)address,
                 is_written ? "write" : "read");
    return memory;
}

bool region_add(struct app *app, struct region *region, const void *data, size_t data_bytes)
{
    region->bytes = whole_pages(region->bytes);
    region->memory = pages_take(region->bytes);
    if (!region->memory)
        return !region->bytes;
    if (data_bytes)
        memcpy(region->memory, data, data_bytes);
    unsigned access = region->is_writable ? BH_READ | BH_WRITE : BH_READ;
    for (uint64_t at = 0; at < region->bytes; at += BH_PAGE_BYTES)
        if (guest_call(BH_CALL_GUEST_MAP, app->guest, region->address + at,
                       page_index(region->memory + at), access) < 0)
            return false;
    return true;
}

void region_drop(struct app *app, struct region *region)
{
    for (uint64_t at = 0; region->memory && at < region->bytes; at += BH_PAGE_BYTES)
        if (guest_call(BH_CALL_GUEST_UNMAP, app->guest, region->address + at, 0, 0) < 0)
            break; /* It was mapped no further. */
    pages_give(region->memory, region->bytes);
    *region = (struct region){0};
}

/* Code runs only from secure RAM. */
static bool add_code(const struct app *app, const struct segment *segment)
{
    for (uint64_t at = 0; at < segment->data_bytes; at += BH_PAGE_BYTES) {
        uint64_t left = segment->data_bytes - at;
        if (kernel_call(BH_CALL_MAP, (uint64_t)staging, BH_READ | BH_WRITE | BH_SECURE, 0) < 0)
            return false;
        memcpy(staging, segment->data + at, left < BH_PAGE_BYTES ? left : BH_PAGE_BYTES);
        if (guest_call(BH_CALL_GUEST_GIVE, app->guest, segment->address + at, (uint64_t)staging,
                       segment->access) < 0) {
            bh_unmap(staging, BH_PAGE_BYTES);
            return false;
        }
    }
    return true;
}

static uint32_t build(struct app *app, const uint8_t *file, size_t bytes)
{
    struct program program;
    const struct bh_ta_properties *properties = &app->properties;
    if (program_parse(&program, file, bytes) < 0 ||
        properties->stack_bytes > BH_TA_MAX_STACK_BYTES ||
        properties->heap_bytes > BH_TA_MAX_HEAP_BYTES)
        return RESULT_BAD_FORMAT;
    app->entry = program.entry;
    uint64_t stack_bytes = whole_pages(properties->stack_bytes + STACK_ALLOWANCE_BYTES);
    struct region *regions = app->regions;
    regions[REGION_STACK] = (struct region){BH_TA_STACK_END - stack_bytes, stack_bytes, NULL, true};
    regions[REGION_HEAP] = (struct region){BH_TA_HEAP_START, properties->heap_bytes, NULL, true};
    bool fits = region_add(app, &regions[REGION_STACK], NULL, 0) &&
                region_add(app, &regions[REGION_HEAP], NULL, 0);
    for (unsigned index = 0; fits && index < program.segment_count; index++) {
        const struct segment *segment = &program.segments[index];
        struct region *region = &regions[REGION_FIRST_SEGMENT + index];
        *region = (struct region){segment->address, segment->memory_bytes, NULL,
                                  segment->access & BH_WRITE};
        fits = segment->access & BH_EXECUTE
                   ? add_code(app, segment)
                   : region_add(app, region, segment->data, segment->data_bytes);
    }
    return fits ? 0 : RESULT_NO_MEMORY;
}

static uint32_t read_file(const uint8_t uuid[BH_UUID_BYTES], size_t offset, void *to, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += BH_TEE_SERVICE_BYTES) {
        uint32_t wanted = bytes - at < BH_TEE_SERVICE_BYTES ? bytes - at : BH_TEE_SERVICE_BYTES;
        struct bh_tee_service service = {
            .kind = BH_TEE_READ_TA, .offset = (uint32_t)(offset + at), .bytes = wanted};
        for (size_t index = 0; index < (size_t)2 * BH_UUID_BYTES; index++)
            service.name[index] = "0123456789abcdef"[uuid[index / 2] >> (index % 2 ? 0 : 4) & 0xf];
        int error = linux_serve(&service, (uint8_t *)to + at);
        if (error)
            return error == -ENOENT      ? RESULT_NOT_FOUND
                   : error == -ECANCELED ? RESULT_CANCEL
                                         : RESULT_COMMUNICATION;
        if (service.bytes != wanted)
            return RESULT_BAD_FORMAT;
    }
    return 0;
}

static uint32_t check_header(const struct bh_ta_header *header, const uint8_t uuid[BH_UUID_BYTES])
{
    if (header->magic != BH_TA_MAGIC || header->version != BH_TA_VERSION)
        return RESULT_BAD_FORMAT;
    if (crypto_sign_ed25519_verify_detached(header->signature, (const uint8_t *)header,
                                            offsetof(struct bh_ta_header, signature), BIRTH->key))
        return RESULT_SECURITY;
    return memcmp(header->properties.uuid, uuid, BH_UUID_BYTES) ? RESULT_SECURITY : 0;
}

static uint32_t load_into(struct app *app, const uint8_t uuid[BH_UUID_BYTES])
{
    struct bh_ta_header header = {0};
    uint32_t result = read_file(uuid, 0, &header, sizeof header);
    if (result || (result = check_header(&header, uuid)))
        return result;
    uint8_t *file = pages_take(header.program_bytes), hash[sizeof header.hash];
    if (!file)
        return RESULT_NO_MEMORY;
    app->properties = header.properties;
    result = read_file(uuid, sizeof header, file, header.program_bytes);
    if (!result) {
        crypto_generichash_blake2b(hash, sizeof hash, file, header.program_bytes, NULL, 0);
        result = memcmp(hash, header.hash, sizeof hash) ? RESULT_SECURITY
                                                        : build(app, file, header.program_bytes);
    }
    pages_give(file, header.program_bytes);
    return result;
}

uint32_t app_load(const uint8_t uuid[BH_UUID_BYTES], struct app **loaded)
{
    struct app *app = apps;
    while (app < apps + BH_TENANT_GUESTS && app->guest)
        app++;
    if (app == apps + BH_TENANT_GUESTS)
        return RESULT_NO_MEMORY;
    app->guest = (unsigned)(app - apps) + 1;
    uint32_t result = load_into(app, uuid);
    if (result)
        app_unload(app);
    bh_note(result ? BH_NOTE_TA_REFUSED : BH_NOTE_TA_LOADED, result ? result : short_name(uuid));
    *loaded = result ? NULL : app;
    return result;
}

struct app *app_find_single(const uint8_t uuid[BH_UUID_BYTES])
{
    for (struct app *app = apps; app < apps + BH_TENANT_GUESTS; app++)
        if (app->guest && app->properties.flags & BH_TA_SINGLE_INSTANCE &&
            !memcmp(app->properties.uuid, uuid, BH_UUID_BYTES))
            return app;
    return NULL;
}

void app_unload(struct app *app)
{
    library_forget(app);
    device_forget(app);
    while (guest_call(BH_CALL_GUEST_DESTROY, app->guest, 0, 0, 0) == BH_E_BUSY)
        ;
    for (size_t index = 0; index < sizeof app->regions / sizeof *app->regions; index++)
        pages_give(app->regions[index].memory, app->regions[index].bytes);
    memset(app, 0, sizeof *app);
}
