/* Sessions, and the lives of the instances behind them, as GlobalPlatform has them. An instance is
 * never entered twice at once, so a chain of calls between TAs is no longer than there are guests.
 */
#include "core.h"

static struct session {
    uint32_t id;     /* 0: this is vacant */
    bool is_left;    /* by its client */
    struct app *app; /* NULL once it has failed */
    uint64_t context;
    struct client client;
} sessions[BH_TEE_SESSIONS];

static bool has_left_ones;

static void leave(struct session *session)
{
    session->is_left = has_left_ones = true;
}

static void end_app(struct app *app)
{
    for (struct session *session = sessions; session < sessions + BH_TEE_SESSIONS; session++) {
        if (session->id && session->app == app)
            session->app = NULL;
        if (session->id && session->client.app == app)
            leave(session);
    }
    app_unload(app);
}

static void end_if_unused(struct app *app)
{
    const uint32_t stays = BH_TA_SINGLE_INSTANCE | BH_TA_KEEP_ALIVE;
    if (!app->has_failed && (app->sessions || (app->properties.flags & stays) == stays))
        return;
    if (!app->has_failed)
        app_enter(app, BH_TA_DESTROY, &(struct client){0}, &(uint64_t){0}, &(struct operation){0});
    end_app(app);
}

static uint32_t find_or_create(const uint8_t uuid[BH_UUID_BYTES], struct app **app,
                               uint32_t *origin)
{
    if ((*app = app_find_single(uuid))) {
        bool takes_more = !(*app)->sessions || (*app)->properties.flags & BH_TA_MULTI_SESSION;
        return takes_more && !(*app)->is_busy ? 0 : RESULT_BUSY;
    }
    uint32_t result = app_load(uuid, app);
    if (result)
        return result;
    struct operation nothing = {0};
    result = app_enter(*app, BH_TA_CREATE, &(struct client){0}, &(uint64_t){0}, &nothing);
    *origin = nothing.origin;
    if (result)
        end_app(*app);
    return result;
}

static bool has_known_types(const struct operation *operation)
{
    for (unsigned index = 0; index < BH_TEE_PARAMETERS; index++)
        if (type_of(operation->types, index) == TYPE_MEMORY || type_of(operation->types, index) > 7)
            return false;
    return operation->types <= UINT16_MAX;
}

uint32_t session_open(const struct client *client, const uint8_t uuid[BH_UUID_BYTES],
                      struct operation *operation, uint32_t *id)
{
    static uint32_t opened;
    operation->origin = ORIGIN_TEE;
    struct session *session = sessions;
    while (session < sessions + BH_TEE_SESSIONS && session->id)
        session++;
    if (session == sessions + BH_TEE_SESSIONS || !has_known_types(operation))
        return has_known_types(operation) ? RESULT_NO_MEMORY : RESULT_BAD_PARAMETERS;
    opened = opened % (UINT32_MAX / BH_TEE_SESSIONS) + 1;
    *session = (struct session){.id = opened * BH_TEE_SESSIONS + (uint32_t)(session - sessions),
                                .client = *client};
    struct app *app;
    uint32_t result = find_or_create(uuid, &app, &operation->origin);
    /* If it could not be created, it has written nothing to them. */
    for (unsigned index = 0; result && index < BH_TEE_PARAMETERS; index++)
        operation->parameters[index].bytes = 0;
    if (!result) {
        result = app_enter(app, BH_TA_OPEN, client, &session->context, operation);
        app->sessions += !result;
        end_if_unused(app);
    }
    session->app = result ? NULL : app;
    *id = session->id = result ? 0 : session->id;
    return result;
}

static struct session *find(const struct app *client, uint32_t id)
{
    struct session *session = &sessions[id % BH_TEE_SESSIONS];
    return id && session->id == id && session->client.app == client && !session->is_left ? session
                                                                                         : NULL;
}

uint32_t session_invoke(const struct app *client, uint32_t id, struct operation *operation)
{
    struct session *session = find(client, id);
    operation->origin = ORIGIN_TEE;
    if (!session || !has_known_types(operation))
        return RESULT_BAD_PARAMETERS;
    struct app *app = session->app;
    if (!app || app->is_busy)
        return app ? RESULT_BUSY : RESULT_TARGET_DEAD;
    uint32_t result = app_enter(app, BH_TA_INVOKE, &session->client, &session->context, operation);
    if (app->has_failed)
        end_app(app);
    return result;
}

static void close_now(struct session *session)
{
    struct session closed = *session;
    session->id = 0;
    if (!closed.app)
        return;
    app_enter(closed.app, BH_TA_CLOSE, &closed.client, &closed.context, &(struct operation){0});
    closed.app->sessions--;
    end_if_unused(closed.app);
}

uint32_t session_close(const struct app *client, uint32_t id)
{
    struct session *session = find(client, id);
    if (!session)
        return RESULT_BAD_PARAMETERS;
    if (session->app && session->app->is_busy)
        leave(session);
    else
        close_now(session);
    return 0;
}

void sessions_sweep(void)
{
    while (has_left_ones) {
        has_left_ones = false;
        for (struct session *session = sessions; session < sessions + BH_TEE_SESSIONS; session++)
            if (session->id && session->is_left)
                close_now(session);
    }
}
