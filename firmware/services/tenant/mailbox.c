/* The OS's end of abi/tee.h. Linux can write the portal at any time, so each record is copied
 * before it is looked at. */
#include <errno.h>
#include <string.h>

#include "abi/portal.h"
#include "core.h"

#define PORTAL ((uint8_t *)((uint64_t)BH_PORTAL_START_GIB << 30))
#define MAILBOX ((struct bh_tee_mailbox *)PORTAL)
#define LOAD(count) __atomic_load_n(&MAILBOX->count, __ATOMIC_ACQUIRE)

enum { LAST_ERRNO = 4095 };

static int portal;
static uint64_t lent_pages;
static uint32_t request_count, service_count;

static void count_pages(void)
{
    int pages = kernel_call(BH_CALL_PORTAL_LENT, (uint64_t)portal, 0, 0);
    if (pages < 0)
        bh_exit(0); /* Linux has left. */
    lent_pages = (uint64_t)pages;
}

/* Either Linux sees the count after it has asked for the bell, or this sees that it has asked. */
static void announce(uint32_t *count, uint32_t value)
{
    __atomic_store_n(count, value, __ATOMIC_RELEASE);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (LOAD(wants_bell))
        kernel_call(BH_CALL_PORTAL_RING, (uint64_t)portal, false, 0);
}

bool linux_has_cancelled(void)
{
    return LOAD(cancelled) == request_count;
}

int linux_serve(struct bh_tee_service *service, void *data)
{
    uint8_t *shared = PORTAL + (size_t)BH_TEE_SERVICE_PAGE * BH_PAGE_BYTES;
    uint32_t kind = service->kind, room = service->bytes;
    if (room > BH_TEE_SERVICE_BYTES)
        return -EINVAL;
    if (is_overdue(NULL))
        return -ECANCELED;
    if (kind == BH_TEE_DRAFT && room)
        memcpy(shared, data, room);
    MAILBOX->service = *service;
    announce(&MAILBOX->services, ++service_count);
    while (LOAD(services_done) != service_count) {
        if (is_overdue(NULL))
            return -ECANCELED;
        nap(portal, BH_NEVER);
    }
    *service = MAILBOX->service;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    service->name[sizeof service->name - 1] = '\0';
    if (service->status > 0 || service->status < -LAST_ERRNO || service->bytes > room)
        service->status = -EIO;
    if (service->status)
        service->bytes = 0;
    if ((kind == BH_TEE_READ || kind == BH_TEE_READ_TA) && service->bytes)
        memcpy(data, shared, service->bytes);
    return service->status;
}

static bool is_lent(uint64_t end)
{
    if (end > lent_pages * BH_PAGE_BYTES)
        count_pages();
    return end <= lent_pages * BH_PAGE_BYTES;
}

static bool take_parameters(const struct bh_tee_request *request, struct operation *operation)
{
    for (unsigned index = 0; index < BH_TEE_PARAMETERS; index++) {
        const struct bh_tee_parameter *from = &request->parameters[index];
        struct parameter *to = &operation->parameters[index];
        *to = (struct parameter){from->a, from->b, NULL, from->b};
        if (!(type_of(request->types, index) & TYPE_MEMORY) || from->is_null)
            continue;
        uint64_t offset = (uint64_t)BH_TEE_MEMORY_PAGE * BH_PAGE_BYTES + from->a;
        if (!is_lent(offset + from->b))
            return false;
        to->memory = PORTAL + offset;
    }
    return true;
}

static void return_parameters(const struct operation *operation, struct bh_tee_request *request)
{
    for (unsigned index = 0; index < BH_TEE_PARAMETERS; index++) {
        const struct parameter *from = &operation->parameters[index];
        struct bh_tee_parameter *to = &request->parameters[index];
        to->a = from->a;
        to->b = from->b;
        if (type_of(request->types, index) & TYPE_MEMORY)
            to->b = from->bytes < UINT32_MAX ? (uint32_t)from->bytes : UINT32_MAX;
    }
}

static uint32_t carry_out(struct bh_tee_request *request, struct operation *operation)
{
    if (request->order == BH_TEE_CLOSE)
        return session_close(NULL, request->session);
    if (!take_parameters(request, operation))
        return RESULT_BAD_PARAMETERS;
    if (request->order == BH_TEE_INVOKE)
        return session_invoke(NULL, request->session, operation);
    /* Only the OS can say that the client is a TA. */
    if (request->order != BH_TEE_OPEN || request->command == (uint32_t)LOGIN_TA)
        return RESULT_BAD_PARAMETERS;
    struct client client = {.login = request->command};
    memcpy(client.uuid, request->client, sizeof client.uuid);
    return session_open(&client, request->uuid, operation, &request->session);
}

static void serve_one(void)
{
    struct bh_tee_request request = MAILBOX->request;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    struct operation operation = {
        .command = request.command, .types = request.types, .origin = ORIGIN_TEE};
    cancel_reset();
    request.result = carry_out(&request, &operation);
    request.origin = operation.origin;
    return_parameters(&operation, &request);
    if (!is_overdue(NULL)) /* or a TA that has done nothing wrong would be ended as it closes */
        sessions_sweep();
    MAILBOX->request = request;
    announce(&MAILBOX->answers, request_count);
}

static void open_portal(void)
{
    portal = kernel_call(BH_CALL_PORTAL_OPEN, 0, 0, 0);
    int room = portal;
    while (room >= 0 && (uint32_t)room < settings.shared_pages)
        room = kernel_call(BH_CALL_PORTAL_GROW, (uint64_t)portal, 0, 0);
    if (room < 0) {
        bh_log("cannot open a portal: %s", bh_status_text(room));
        bh_exit(1);
    }
    /* Linux may have heard of the portal before it had any room. */
    kernel_call(BH_CALL_PORTAL_RING, (uint64_t)portal, false, 0);
    while (!is_lent((uint64_t)BH_TEE_MEMORY_PAGE * BH_PAGE_BYTES))
        nap(portal, BH_NEVER);
    if (LOAD(version) != BH_TEE_VERSION) {
        bh_log("Linux's driver is not of version %d", BH_TEE_VERSION);
        bh_exit(1);
    }
}

void mailbox_serve(void)
{
    open_portal();
    for (;;) {
        uint32_t asked = LOAD(requests);
        if (asked != request_count) {
            request_count = asked;
            serve_one();
        }
        nap(portal, BH_NEVER);
    }
}
