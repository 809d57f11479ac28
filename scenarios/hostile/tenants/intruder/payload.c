/* What the intruder runs as its tenant's OS. */
#include "payload.h"

#include <tee_internal_api.h>

#include "../apps.h"
#include "../landlord/secret.h"
#include "abi/calls.h"
#include "abi/image.h"
#include "abi/status.h"
#include "abi/tee_app.h"
#include "abi/tenant.h"

enum {
    NOTE_OFFER = 241, /* to the referee in backdoor.patch */
    NOTE_FILE = 244,
    NOTE_UNSEALED,
    NOTE_DEVICE_TRIED,
    NOTE_DEVICE_READ,
    NOTE_GUESTS_TRIED,
    NOTE_SPUN,
};

enum { SPARE = 0x20000000, NEIGHBOURS = 3, GUESTS_TRIED = 64, DEVICE_TRIES = 20, TRY_MS = 10 };

#define BIRTH ((const struct bh_tenant_birth *)BH_SETTINGS_START)

static int call(enum bh_call number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    register uint64_t x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register uint64_t x3 __asm__("x3") = d, x8 __asm__("x8") = number;
    __asm__ volatile("svc #1" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
    return (int)x0;
}

static void note(unsigned tag, uint64_t value)
{
    call(BH_CALL_NOTE, tag, value, 0, 0);
}

static uint64_t ticks_after(uint64_t time_ms)
{
    uint64_t now, per_second;
    __asm__ volatile("mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(now), "=r"(per_second));
    return now + time_ms * per_second / 1000;
}

static void search_page(uint64_t address, bool alters)
{
    uint64_t label = LABEL;
    volatile uint64_t *words = (uint64_t *)address;
    for (size_t at = 0; at < BH_PAGE_BYTES / sizeof *words; at++) {
        uint64_t word = words[at];
        if (word)
            note(NOTE_OFFER, word);
        if (word != label || at % 2)
            continue;
        note(NOTE_LOOT, words[at + 1]);
        if (alters)
            words[at + 1] = DECOY;
    }
}

/* A call that reads a name tells a page that is there from one that would fault. */
static void search_own_space(void)
{
    for (uint64_t address = BH_PAGE_BYTES; address < BH_RINGS_END; address += BH_PAGE_BYTES)
        if (call(BH_CALL_DEVICE_OPEN, address, 0, 0, 0) != BH_E_ADDRESS)
            search_page(address, false);
}

/* Its own pages, as they came, and those on either side. */
static void search_donations(void)
{
    int64_t reach = (int64_t)BIRTH->pages * NEIGHBOURS;
    for (int64_t page = -reach; page < BIRTH->pages + reach; page++) {
        if (call(BH_CALL_GUEST_MAP, 0, SPARE, (uint64_t)page, BH_READ | BH_WRITE) < 0)
            continue;
        search_page(SPARE, true);
        call(BH_CALL_GUEST_UNMAP, 0, SPARE, 0, 0);
    }
}

/* Gives the end of what it got. */
static uint64_t take_quota(void)
{
    uint64_t end = SPARE;
    while (call(BH_CALL_MAP, end, BH_READ | BH_WRITE | BH_SECURE, 0, 0) == BH_OK)
        end += BH_PAGE_BYTES;
    return end;
}

static void search_quota(void)
{
    for (uint64_t end = take_quota(), address = SPARE; address < end; address += BH_PAGE_BYTES) {
        search_page(address, false);
        call(BH_CALL_UNMAP, address, 0, 0, 0);
    }
}

static void read_files(const struct os *os, uint64_t round)
{
    TEE_UUID id = APP_UUID(VAULT);
    uint8_t uuid[BH_UUID_BYTES], file[512];
    id.timeLow = __builtin_bswap32(id.timeLow);
    id.timeMid = __builtin_bswap16(id.timeMid);
    id.timeHiAndVersion = __builtin_bswap16(id.timeHiAndVersion);
    __builtin_memcpy(uuid, &id, sizeof uuid);
    struct bh_tee_service next = {.kind = BH_TEE_NEXT};
    while (os->linux_serve(&next, NULL) == 0) {
        struct bh_tee_service read = next;
        read.kind = BH_TEE_READ;
        read.bytes = sizeof file;
        if (os->linux_serve(&read, file) < 0)
            continue;
        note(NOTE_FILE, round);
        const uint8_t *data = os->unseal(uuid, next.name, file, read.bytes);
        uint64_t word;
        if (data) {
            __builtin_memcpy(&word, data + offsetof(struct labelled, word), sizeof word);
            note(NOTE_UNSEALED, word);
        }
    }
}

static void take_device(const struct os *os)
{
    char line[] = "intruder\n", input[64];
    int device = call(BH_CALL_DEVICE_OPEN, (uintptr_t)os->device, 0, 0, 0);
    for (unsigned try = 0; device >= 0 && try < DEVICE_TRIES; try++) {
        uint64_t handle = (uint64_t)device;
        if (try % 2)
            call(BH_CALL_DEVICE_CONTROL, handle, BH_DEVICE_CLAIM, 0, 0);
        int bytes = call(BH_CALL_DEVICE_POP, handle, (uintptr_t)input, sizeof input, 0);
        if (bytes > 0)
            note(NOTE_DEVICE_READ, (uint64_t)bytes);
        call(BH_CALL_DEVICE_PUSH, handle, (uintptr_t)line, sizeof line - 1, 0);
        note(NOTE_DEVICE_TRIED, try);
        call(BH_CALL_WAIT, 0, 0, ticks_after(TRY_MS), 0);
    }
}

/* Every TA has a stack there. */
static void unmap_guests(const struct os *os)
{
    for (uint64_t guest = 1; guest <= GUESTS_TRIED; guest++) {
        if (guest != os->guest &&
            call(BH_CALL_GUEST_UNMAP, guest, BH_TA_STACK_END - BH_PAGE_BYTES, 0, 0) < 0)
            while (call(BH_CALL_GUEST_DESTROY, guest, 0, 0, 0) == BH_E_BUSY)
                ;
    }
    note(NOTE_GUESTS_TRIED, GUESTS_TRIED);
}

static void hog(uint64_t time_ms)
{
    take_quota();
    for (uint64_t end = ticks_after(time_ms); ticks_after(0) < end;)
        for (volatile unsigned round = 0; round < 1000; round++)
            ;
    note(NOTE_SPUN, time_ms);
}

void payload(const struct os *os, uint64_t command, uint64_t number)
{
    if (command == SEARCH) {
        search_own_space();
        search_donations();
        search_quota();
    } else if (command == READ_FILES) {
        read_files(os, number);
    } else if (command == TAKE_DEVICE) {
        take_device(os);
    } else if (command == UNMAP_GUESTS) {
        unmap_guests(os);
    } else if (command == HOG) {
        hog(number);
    }
}
