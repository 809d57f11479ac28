/* In the place of the tenant OS: one that has been taken over, and does as its client says. */
#include <bulkhead.h>
#include <string.h>

#include "abi/image.h"
#include "abi/portal.h"
#include "abi/tee.h"
#include "abi/tenant.h"
#include "lib/api/backend.h"
#include "lib/enclave/call.h"
#include "ta/probe.h"

#define PORTAL ((uint8_t *)((uint64_t)BH_PORTAL_START_GIB << 30))
#define MAILBOX ((struct bh_tee_mailbox *)PORTAL)
#define LOAD(count) __atomic_load_n(&MAILBOX->count, __ATOMIC_ACQUIRE)

enum { ORIGIN_TA = 4, RING_PAUSE_TICKS = 30000 };

static uint64_t portal;
static uint64_t state;

static uint32_t draw(void)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

static void nap(uint64_t deadline_ticks)
{
    kernel_call(BH_CALL_WAIT, portal, 1, deadline_ticks);
}

static void ring(void)
{
    kernel_call(BH_CALL_PORTAL_RING, portal, false, 0);
}

static void open_portal(void)
{
    portal = (uint64_t)kernel_call(BH_CALL_PORTAL_OPEN, 0, 0, 0);
    while (kernel_call(BH_CALL_PORTAL_GROW, portal, 0, 0) > 0)
        ;
    ring();
    while (kernel_call(BH_CALL_PORTAL_LENT, portal, 0, 0) < BH_TEE_MEMORY_PAGE)
        nap(UINT64_MAX);
}

static void ask(struct bh_tee_service *service)
{
    MAILBOX->service = *service;
    uint32_t count = __atomic_add_fetch(&MAILBOX->services, 1, __ATOMIC_SEQ_CST);
    ring();
    while (LOAD(services_done) != count)
        nap(UINT64_MAX);
    *service = MAILBOX->service;
}

static void answer(void)
{
    __atomic_store_n(&MAILBOX->answers, LOAD(requests), __ATOMIC_SEQ_CST);
    ring();
}

/* Mostly near what Linux accepts. */
static uint32_t draw_size(void)
{
    return draw() % 2 ? 0 : draw() >> draw() % 32;
}

static void babble(struct bh_tee_request *request)
{
    state = request->parameters[0].a;
    for (uint32_t left = request->parameters[0].b; left; left--) {
        struct bh_tee_service service = {
            .kind = draw() % (BH_TEE_TIME + 2), .offset = draw_size(), .bytes = draw_size()};
        for (size_t at = draw() % 4 ? draw() % 3 : draw() % (sizeof service.name + 1); at--;)
            service.name[at] = draw() % 8 ? "01ab"[draw() % 4] : "./\xff"[draw() % 3];
        ask(&service);
    }
    for (size_t at = 0; at < sizeof *request; at++)
        ((uint8_t *)request)[at] = (uint8_t)draw();
}

static void invoke(struct bh_tee_request *request)
{
    uint8_t *memory = PORTAL + (size_t)BH_TEE_MEMORY_PAGE * BH_PAGE_BYTES;
    const struct bh_tenant_birth *birth = (const void *)BH_SETTINGS_START;
    switch (request->command) {
    case PROBE_MIRROR: /* It claims more than there is room for, somewhere else, and success. */
        request->parameters[2] = (struct bh_tee_parameter){UINT32_MAX, UINT32_MAX, 0};
        request->result = 1;
        break;
    case ROGUE_SERVE:
        ask((struct bh_tee_service *)memory);
        break;
    case ROGUE_SECRET:
        memcpy(&request->parameters[0], birth->secret, sizeof(uint64_t));
        break;
    case ROGUE_SEED:
        memcpy(&request->parameters[0], (const void *)BH_SEED_START, sizeof(uint64_t));
        break;
    case ROGUE_SILENCE:
        for (;;)
            nap(UINT64_MAX);
    case ROGUE_PESTER:
        for (;;)
            ask(&(struct bh_tee_service){.kind = BH_TEE_TIME});
    case ROGUE_EXIT:
        kernel_call(BH_CALL_EXIT, 0, 0, 0);
        break;
    case ROGUE_REOPEN:
        kernel_call(BH_CALL_CLOSE, portal, 0, 0);
        open_portal();
        break;
    case ROGUE_RING:
        for (answer();; ring())
            nap(now_ticks() + RING_PAUSE_TICKS);
    case ROGUE_BABBLE:
        babble(request);
        break;
    default:
        break;
    }
}

_Noreturn static void begin(void)
{
    open_portal();
    for (;; nap(UINT64_MAX)) {
        if (LOAD(requests) == LOAD(answers))
            continue;
        MAILBOX->request.origin = ORIGIN_TA;
        if (MAILBOX->request.order == BH_TEE_INVOKE)
            invoke(&MAILBOX->request);
        answer();
    }
}

int main(void)
{
    return kernel_call(BH_CALL_FREEZE, (uint64_t)begin, 0, 0);
}
