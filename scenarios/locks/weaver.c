/* Makes the dearest form of each call. It has all its threads by then, so each holds its task's
 * lock too. It ends in a fault, or with the line at which something failed. */
#include <string.h>

#include "abi/portal.h"
#include "abi/proxy.h"
#include "abi/upcall.h"
#include "raw.h"

#define MUST(call) ((call) < 0 ? bh_exit(__LINE__) : (void)0)

enum { ROUNDS = 20, NAME_DIGITS = 2 * (BH_NAME_BYTES - 1), OTHERS = BH_MAX_THREADS - 1 };

static _Alignas(BH_PAGE_BYTES) uint8_t pages[2 * BH_PAGE_BYTES];
static uint32_t futex;

static struct raw_thread threads[OTHERS];
static struct {
    _Alignas(512) uint8_t handlers_stack[512 - sizeof(struct bh_trap_frame)];
    struct bh_trap_frame frame;
} contexts[OTHERS];

static void wait_on_futex(void)
{
    for (;;) {
        kernel_call(BH_CALL_FUTEX_WAIT, (uint64_t)&futex, 0, UINT64_MAX);
        __asm__ volatile("svc #0" ::: "memory");
    }
}

static void resume(void)
{
    __asm__ volatile("svc #2" ::: "memory");
}

/* A thread's argument is the address of its words. */
static void begin(const uint8_t *words)
{
    size_t index = (size_t)(words - (uint8_t *)threads) / sizeof *threads;
    struct bh_trap_frame *frame = &contexts[index].frame;
    frame->sp = (uint64_t)(threads[index].stack + sizeof threads[index].stack);
    frame->pc = (uint64_t)wait_on_futex;
    MUST(kernel_call(BH_CALL_SET_HANDLER, (uint64_t)resume, (uint64_t)frame, 0));
    resume();
}

static int await_pages(int portal, int least)
{
    int lent;
    while ((lent = kernel_call(BH_CALL_PORTAL_LENT, (uint64_t)portal, 0, 0)) >= 0 && lent < least)
        raw_wait(portal, UINT64_MAX);
    return lent;
}

/* With every table, and the first of them full. The proxy has to wake it with each loan. */
static int fill_portal(volatile struct bh_proxy_control *control)
{
    int portal = kernel_call(BH_CALL_PORTAL_OPEN, 0, 0, 0);
    MUST(portal);
    for (unsigned table = 0; table < BH_MAX_PORTAL_PAGES / BH_PORTAL_TABLE_PAGES; table++)
        MUST(kernel_call(BH_CALL_PORTAL_GROW, (uint64_t)portal, 0, 0));
    MUST(await_pages(portal, 1));
    control->wanted_pages = BH_PORTAL_TABLE_PAGES;
    MUST(kernel_call(BH_CALL_PORTAL_RING, (uint64_t)portal, 0, 0));
    MUST(await_pages(portal, BH_PORTAL_TABLE_PAGES));
    return portal;
}

/* Linux's restart takes the pages, so the next access needs the blank one. */
static void outlive_linux(int portal, volatile struct bh_proxy_control *control)
{
    await_pages(portal, BH_MAX_PORTAL_PAGES);
    while (control->version)
        bh_sleep_until(bh_now_ns() + 20 * BH_MS);
    MUST(kernel_call(BH_CALL_CLOSE, (uint64_t)portal, 0, 0));
}

/* One name for each digit at which it can part from the last, so the tree forks at them all. */
static void deepen_names(void)
{
    char name[BH_NAME_BYTES] = {0};
    for (unsigned digit = 0; digit < NAME_DIGITS; digit++) {
        memset(name, 'a', BH_NAME_BYTES - 1);
        name[digit / 2] = digit % 2 ? 'q' : 'b';
        MUST(raw_subscribe(name));
    }
}

static void open_deepest_name(void)
{
    char name[BH_NAME_BYTES] = {0};
    memset(name, 'a', BH_NAME_BYTES - 1);
    int handle = raw_subscribe(name);
    MUST(handle);
    MUST(kernel_call(BH_CALL_CLOSE, (uint64_t)handle, 0, 0));
}

/* Each address needs two new tables. */
static void map_far(unsigned round)
{
    uint8_t *data = (uint8_t *)((round + UINT64_C(1)) << 32), *code = data + (1 << 30);
    MUST(bh_map(data, BH_PAGE_BYTES, BH_READ | BH_WRITE));
    MUST(bh_map(code, BH_PAGE_BYTES, BH_READ | BH_EXECUTE));
    MUST(bh_unmap(data, BH_PAGE_BYTES));
}

/* From and to memory that lies in two pages, and is not aligned. */
static void use_device(struct bh_device *device, unsigned round)
{
    uint8_t *data = pages + BH_PAGE_BYTES - BH_DEVICE_STEP_BYTES / 2 + round;
    bh_device_write(device, data, BH_DEVICE_STEP_BYTES - round % 2);
    MUST(bh_device_read(device, data, BH_DEVICE_STEP_BYTES - round % 2));
    MUST(kernel_call(BH_CALL_DEVICE_PENDING, (uint64_t)device->source.handle, 0, 0));
    MUST(kernel_call(BH_CALL_DEVICE_CONTROL, (uint64_t)device->source.handle,
                     round % 8 ? BH_DEVICE_COUNT_UNSENT : BH_DEVICE_DISCARD_INPUT, 0));
}

int main(void)
{
    for (unsigned each = 0; each < OTHERS; each++)
        MUST(raw_start_thread(&threads[each], (void (*)(void))begin));
    struct bh_topic wide;
    struct bh_device own, shared;
    MUST(bh_advertise(&wide, "wide"));
    MUST(bh_device_open(&own, "aux"));
    MUST(bh_device_open(&shared, "lidar"));
    deepen_names();
    MUST(raw_start_heir(120000, 600));
    struct bh_proxy_control *control = (void *)((uint64_t)BH_PORTAL_START_GIB << 30);
    int portal = fill_portal(control);

    for (unsigned round = 0; round < ROUNDS; round++) {
        bh_sleep_until(bh_now_ns() + 70 * BH_MS);
        MUST(bh_publish(&wide, pages, BH_MAX_MESSAGE_BYTES - round % 2));
        MUST(kernel_call(BH_CALL_FUTEX_WAKE, (uint64_t)&futex, 0, 0));
        MUST(kernel_call(BH_CALL_INTERRUPT, (uint64_t)&contexts[OTHERS - 1 - round].frame, 0, 0));
        open_deepest_name();
        map_far(round);
        use_device(&own, round);
        use_device(&shared, round);
        bh_yield();
    }
    outlive_linux(portal, control);
    __builtin_trap();
}
