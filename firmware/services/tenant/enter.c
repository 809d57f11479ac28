/* Runs a TA's entry points. A TA sees only copies of its caller's memory, so nobody can change them
 * while it works. */
#include <string.h>

#include "core.h"

enum { ESR_EC_SHIFT = 26, EC_SVC = 0x15, SVC_NUMBER = 0xffff, NUMBER_REGISTER = 8 };
enum { PARAMETER_ALIGN = 16, KEPT_PARAMETER_BYTES = 16384 };

_Static_assert(sizeof(struct bh_trap_frame) == MACHINE_VECTORS, "run.S goes on from the frame");

static void resume(struct app *app)
{
    static const struct app *handled;
    if (handled != app)
        kernel_call(BH_CALL_SET_HANDLER, (uint64_t)guest_stopped, (uint64_t)&app->frame, 0);
    handled = app;
    app->frame.syndrome = app->guest;
    guest_run(&app->frame);
}

static uint32_t run(struct app *app)
{
    struct bh_trap_frame *frame = &app->frame;
    while (!app->has_failed) {
        resume(app);
        if (!frame->syndrome)
            is_overdue(app);
        else if (frame->syndrome >> ESR_EC_SHIFT != EC_SVC || frame->syndrome & SVC_NUMBER)
            app_fail(app, "a fault at %#llx, with syndrome %#llx and address %#llx",
                     (unsigned long long)frame->pc, (unsigned long long)frame->syndrome,
                     (unsigned long long)frame->address);
        else if (frame->x[NUMBER_REGISTER] == BH_TA_RETURN)
            return (uint32_t)frame->x[0];
        else
            frame->x[0] = app_call(app, frame->x[NUMBER_REGISTER], frame->x);
    }
    return RESULT_TARGET_DEAD;
}

static uint64_t padded(uint64_t bytes)
{
    return (bytes + PARAMETER_ALIGN) & ~(uint64_t)(PARAMETER_ALIGN - 1);
}

static bool make_room(struct app *app, const struct operation *operation)
{
    struct region *region = &app->regions[REGION_PARAMETERS];
    uint64_t bytes = 0;
    for (unsigned index = 0; index < BH_TEE_PARAMETERS; index++)
        if (operation->parameters[index].memory)
            bytes += padded(operation->parameters[index].bytes);
    if (bytes <= region->bytes)
        return true;
    region_drop(app, region);
    *region = (struct region){BH_TA_PARAMETERS_START, bytes, NULL, true};
    if (region_add(app, region, NULL, 0))
        return true;
    region_drop(app, region);
    return false;
}

/* An output starts as zeros, or it could carry an earlier client's data to this one. */
static void copy_in(const struct app *app, const struct operation *operation,
                    struct bh_ta_parameter *to)
{
    uint8_t *copies = app->regions[REGION_PARAMETERS].memory;
    for (uint64_t index = 0, at = 0; index < BH_TEE_PARAMETERS; index++) {
        const struct parameter *from = &operation->parameters[index];
        unsigned type = type_of(operation->types, index);
        if (type & TYPE_MEMORY)
            to[index].second = from->bytes;
        else if (type & TYPE_INPUT)
            to[index].first = (uint64_t)from->b << 32 | from->a;
        if (!from->memory)
            continue;
        to[index].first = BH_TA_PARAMETERS_START + at;
        if (type & TYPE_INPUT)
            memcpy(copies + at, from->memory, from->bytes);
        else
            memset(copies + at, 0, from->bytes);
        at += padded(from->bytes);
    }
}

/* A size beyond the buffer's says how much the TA would need, and then nothing is copied. */
static void copy_out(const struct app *app, struct operation *operation,
                     const struct bh_ta_parameter *from)
{
    const uint8_t *copies = app->regions[REGION_PARAMETERS].memory;
    for (uint64_t index = 0, at = 0; index < BH_TEE_PARAMETERS; index++) {
        struct parameter *to = &operation->parameters[index];
        unsigned type = type_of(operation->types, index);
        uint64_t room = to->bytes;
        if (type & TYPE_OUTPUT && type & TYPE_MEMORY) {
            to->bytes = from[index].second;
            if (to->memory && to->bytes <= room)
                memcpy(to->memory, copies + at, to->bytes);
        } else if (type & TYPE_OUTPUT) {
            to->a = (uint32_t)from[index].first;
            to->b = (uint32_t)(from[index].first >> 32);
        }
        at += to->memory ? padded(room) : 0;
    }
}

uint32_t app_enter(struct app *app, enum bh_ta_event event, const struct client *client,
                   uint64_t *context, struct operation *operation)
{
    operation->origin = ORIGIN_TEE;
    if (!make_room(app, operation))
        return RESULT_NO_MEMORY;
    const struct region *stack = &app->regions[REGION_STACK];
    _Static_assert(sizeof(struct bh_ta_entry) % 16 == 0, "the stack starts below it");
    struct bh_ta_entry *entry = (struct bh_ta_entry *)(stack->memory + stack->bytes) - 1;
    *entry = (struct bh_ta_entry){.event = event,
                                  .command = operation->command,
                                  .types = operation->types,
                                  .heap_bytes = (uint32_t)app->regions[REGION_HEAP].bytes,
                                  .context = *context,
                                  .login = client->login};
    memcpy(entry->client, client->uuid, sizeof entry->client);
    copy_in(app, operation, entry->parameters);
    app->frame.pc = app->entry;
    app->frame.x[0] = app->frame.sp = BH_TA_STACK_END - sizeof *entry;

    app->is_busy = true;
    uint32_t result = run(app);
    app->is_busy = false;
    if (app->has_failed)
        return is_overdue(NULL) ? RESULT_CANCEL : result;
    operation->origin = ORIGIN_TA;
    if (event == BH_TA_OPEN)
        *context = entry->context;
    copy_out(app, operation, entry->parameters);
    if (app->regions[REGION_PARAMETERS].bytes > KEPT_PARAMETER_BYTES)
        region_drop(app, &app->regions[REGION_PARAMETERS]);
    return result;
}
