/* A zygote whose clones take the longest way through each of a tenant's calls, and are unloaded
 * with all that they can hold. */
#include "abi/tenant.h"
#include "abi/image.h"
#include "raw.h"

#define BIRTH ((const struct bh_tenant_birth *)BH_SETTINGS_START)
#define FAR (UINT64_C(1) << 32) /* where a space has no table yet */

enum { NOTE_EQUIPPED = 1, NOTE_HAD_DEVICE, DEVICE_TURNS = 3 };

static uint64_t ticks_from_now(uint64_t ms)
{
    uint64_t ticks, ticks_per_s;
    __asm__ volatile("mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(ticks), "=r"(ticks_per_s));
    return ticks + ms * ticks_per_s / 1000;
}

static int must(int status)
{
    if (status < 0)
        kernel_exit(status);
    return status;
}

static int guest_call(enum bh_call number, uint64_t guest, uint64_t page, uint64_t access)
{
    register uint64_t x8 __asm__("x8") = number;
    register uint64_t x0 __asm__("x0") = guest;
    register uint64_t x1 __asm__("x1") = FAR;
    register uint64_t x2 __asm__("x2") = page;
    register uint64_t x3 __asm__("x3") = access;
    __asm__ volatile("svc #1" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return (int)x0;
}

/* Each call makes a space with all its tables. */
static void make_guests(void)
{
    must(guest_call(BH_CALL_GUEST_MAP, 1, BIRTH->pages - 1, BH_READ));
    must(guest_call(BH_CALL_GUEST_UNMAP, 1, 0, 0));
    while (guest_call(BH_CALL_GUEST_DESTROY, 1, 0, 0) == BH_E_BUSY)
        ;
    for (uint64_t guest = 1; guest <= BH_TENANT_GUESTS; guest++) {
        must(kernel_call(BH_CALL_MAP, BH_RINGS_END, BH_READ | BH_WRITE, 0));
        must(guest_call(BH_CALL_GUEST_GIVE, guest, BH_RINGS_END, BH_READ | BH_EXECUTE));
    }
}

static int open_portal(void)
{
    int portal = must(kernel_call(BH_CALL_PORTAL_OPEN, 0, 0, 0));
    while (kernel_call(BH_CALL_PORTAL_GROW, (uint64_t)portal, 0, 0) > 0)
        ;
    kernel_call(BH_CALL_PORTAL_RING, (uint64_t)portal, false, 0);
    return portal;
}

/* It keeps the device until another takes it, but for the last time. */
static void take_turns(int portal)
{
    static const char name[BH_NAME_BYTES] = "aux";
    static uint8_t bytes[BH_DEVICE_STEP_BYTES];
    uint64_t device = (uint64_t)must(kernel_call(BH_CALL_DEVICE_OPEN, (uint64_t)name, 0, 0));
    for (unsigned turn = 0; turn < DEVICE_TURNS; turn++) {
        while (kernel_call(BH_CALL_DEVICE_CONTROL, device, BH_DEVICE_CLAIM, 0) == BH_E_BUSY)
            raw_wait(portal, ticks_from_now(3));
        kernel_call(BH_CALL_DEVICE_PUSH, device, (uint64_t)bytes, sizeof bytes);
        raw_wait((int)device, ticks_from_now(40));
        kernel_call(BH_CALL_DEVICE_POP, device, (uint64_t)bytes, sizeof bytes);
    }
    kernel_call(BH_CALL_DEVICE_CONTROL, device, BH_DEVICE_RELEASE, 0);
    kernel_call(BH_CALL_NOTE, NOTE_HAD_DEVICE, 0, 0);
}

_Noreturn static void live(void)
{
    int portal = open_portal();
    make_guests();
    kernel_call(BH_CALL_NOTE, NOTE_EQUIPPED, 0, 0);
    take_turns(portal);
    for (;;)
        raw_wait(portal, ticks_from_now(200));
}

int main(void)
{
    return kernel_call(BH_CALL_FREEZE, (uint64_t)live, 0, 0);
}
