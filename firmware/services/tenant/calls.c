/* A TA's calls, but for those of the trusted device and the library. */
#include <string.h>

#include "core.h"

typedef uint64_t handler(struct app *app, const uint64_t x[8]);

static uint64_t on_panic(struct app *app, const uint64_t x[8])
{
    app_fail(app, "a panic with code %#x, from %#llx", (unsigned)x[0],
             (unsigned long long)app->frame.x[30]);
    return 0;
}

static uint64_t on_log(struct app *app, const uint64_t x[8])
{
    const char *text = app_memory(app, x[0], x[1], false);
    if (text)
        app_log(app, text, x[1] < BH_LOG_BYTES ? (int)x[1] : BH_LOG_BYTES);
    return 0;
}

static uint64_t on_random(struct app *app, const uint64_t x[8])
{
    void *memory = app_memory(app, x[0], x[1], true);
    if (memory)
        bh_random(memory, x[1]);
    return 0;
}

static uint64_t on_wait(struct app *app, const uint64_t x[8])
{
    uint64_t until_ns = deadline_after((uint32_t)x[0]);
    while (!is_overdue(app) && !(x[1] && is_cancelled())) {
        if (bh_now_ns() >= until_ns)
            return 0;
        nap(-1, x[1] && timeout_ns < until_ns ? timeout_ns : until_ns);
    }
    return RESULT_CANCEL;
}

static uint64_t on_is_cancelled(struct app *app, const uint64_t x[8])
{
    return is_cancelled();
}

static uint64_t on_linux_time(struct app *app, const uint64_t x[8])
{
    struct bh_tee_service service = {.kind = BH_TEE_TIME};
    return linux_serve(&service, NULL) ? 0 : service.total;
}

static uint64_t on_check_memory(struct app *app, const uint64_t x[8])
{
    return !app_view(app, x[0], x[1], x[2]) ? 0 : x[0] >= BH_TA_PARAMETERS_START ? 2 : 1;
}

static bool take_parameters(struct app *app, const struct bh_ta_request *request,
                            struct operation *operation)
{
    *operation = (struct operation){.command = request->command, .types = request->types};
    for (unsigned index = 0; index < BH_TEE_PARAMETERS; index++) {
        struct bh_ta_parameter from = request->parameters[index];
        struct parameter *to = &operation->parameters[index];
        unsigned type = type_of(request->types, index);
        to->a = (uint32_t)from.first;
        to->b = (uint32_t)(from.first >> 32);
        to->bytes = from.second;
        if (type & TYPE_MEMORY && from.first)
            to->memory = app_memory(app, from.first, from.second, type & TYPE_OUTPUT);
    }
    return !app->has_failed;
}

static void return_parameters(const struct operation *operation, struct bh_ta_request *request)
{
    request->origin = operation->origin;
    for (unsigned index = 0; index < BH_TEE_PARAMETERS; index++) {
        const struct parameter *from = &operation->parameters[index];
        unsigned type = type_of(operation->types, index);
        if (type & TYPE_OUTPUT && type & TYPE_MEMORY)
            request->parameters[index].second = from->bytes;
        else if (type & TYPE_OUTPUT)
            request->parameters[index].first = (uint64_t)from->b << 32 | from->a;
    }
}

static uint64_t call_another(struct app *app, uint64_t address, bool opens)
{
    struct bh_ta_request request;
    struct operation operation;
    void *memory = app_memory(app, address, sizeof request, true);
    if (!memory || !take_parameters(app, memcpy(&request, memory, sizeof request), &operation))
        return RESULT_BAD_PARAMETERS;
    struct client client = {.app = app, .login = LOGIN_TA};
    memcpy(client.uuid, app_uuid(app), sizeof client.uuid);
    uint64_t outer_ns = timeout_ns, own_ns = deadline_after(request.timeout_ms);
    timeout_ns = own_ns < outer_ns ? own_ns : outer_ns;
    uint32_t result = opens ? session_open(&client, request.uuid, &operation, &request.session)
                            : session_invoke(app, request.session, &operation);
    timeout_ns = outer_ns;
    return_parameters(&operation, &request);
    memcpy(memory, &request, sizeof request);
    return result;
}

static uint64_t on_open_session(struct app *app, const uint64_t x[8])
{
    return call_another(app, x[0], true);
}

static uint64_t on_invoke_session(struct app *app, const uint64_t x[8])
{
    return call_another(app, x[0], false);
}

static uint64_t on_close_session(struct app *app, const uint64_t x[8])
{
    return session_close(app, (uint32_t)x[0]);
}

uint64_t app_call(struct app *app, uint64_t number, const uint64_t x[8])
{
    static handler *const handlers[BH_TA_DEVICE_CLAIM] = {
        [BH_TA_PANIC] = on_panic,
        [BH_TA_LOG] = on_log,
        [BH_TA_RANDOM] = on_random,
        [BH_TA_WAIT] = on_wait,
        [BH_TA_IS_CANCELLED] = on_is_cancelled,
        [BH_TA_LINUX_TIME] = on_linux_time,
        [BH_TA_CHECK_MEMORY] = on_check_memory,
        [BH_TA_OPEN_SESSION] = on_open_session,
        [BH_TA_INVOKE_SESSION] = on_invoke_session,
        [BH_TA_CLOSE_SESSION] = on_close_session,
    };
    if (number >= BH_TA_FIRST_LIBRARY_CALL)
        return library_call(app, number, x);
    if (number >= BH_TA_DEVICE_CLAIM)
        return device_call(app, (enum bh_ta_call)number, x);
    return handlers[number](app, x);
}
