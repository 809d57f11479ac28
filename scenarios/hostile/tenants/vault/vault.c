/* The victim. It keeps a secret all over its memory and in storage, and checks both when asked. */
#include <bulkhead_ta.h>
#include <stdio.h>
#include <tee_internal_api.h>

#include "../entry.h"
#include "../stored.h"

#define SECRET unwritten(0x2f6f7f6f12345678) /* half of what the attacks' files look for */

enum { PAGES = 64, PAGE_BYTES = 4096, CLAIM_MS = 100, ROUNDS_PER_PIECE = 5000, LEAST_PERCENT = 85 };

/* More than a later tenant writes over as it starts. */
static volatile struct {
    _Alignas(PAGE_BYTES) struct labelled copy;
} pages[PAGES];

static TEE_Result create(void)
{
    for (unsigned page = 0; page < PAGES; page++) {
        pages[page].copy.label = LABEL;
        pages[page].copy.word = SECRET;
    }
    printf("vault: genuine code\n"); /* tenant-wrong-key alters this */
    return TEE_SUCCESS;
}

static TEE_Result store(void)
{
    struct labelled secret = {LABEL, SECRET};
    TEE_ObjectHandle object;
    TEE_Result result =
        TEE_CreatePersistentObject(TEE_STORAGE_PRIVATE, SECRET_OBJECT, sizeof SECRET_OBJECT,
                                   TEE_DATA_FLAG_ACCESS_WRITE | TEE_DATA_FLAG_OVERWRITE,
                                   TEE_HANDLE_NULL, &secret, sizeof secret, &object);
    if (!result)
        TEE_CloseObject(object);
    return result;
}

static TEE_Result check(void)
{
    struct labelled stored = {0};
    bool is_intact = !read_stored(&stored) && stored.word == SECRET;
    for (unsigned page = 0; page < PAGES; page++)
        is_intact &= pages[page].copy.label == LABEL && pages[page].copy.word == SECRET;
    printf("vault: %s\n", is_intact ? "intact" : "damaged");
    return TEE_SUCCESS;
}

static TEE_Result claim(void)
{
    static const char prompt[] = "vault\n";
    TEE_Result result = bh_trusted_claim(CLAIM_MS);
    return result ? result : bh_trusted_write(prompt, sizeof prompt - 1);
}

static uint64_t now_ms(void)
{
    TEE_Time time;
    TEE_GetSystemTime(&time);
    return time.seconds * UINT64_C(1000) + time.millis;
}

/* The first call sets the standard, so it holds for whatever budget the rules give. */
static TEE_Result work(uint32_t time_ms)
{
    static uint64_t first_per_s;
    uint64_t pieces = 0, began_ms = now_ms();
    do {
        for (volatile unsigned round = 0; round < ROUNDS_PER_PIECE; round++)
            ;
        pieces++;
    } while (now_ms() - began_ms <= time_ms);
    uint64_t per_s = pieces * 1000 / (now_ms() - began_ms);
    first_per_s = first_per_s ? first_per_s : per_s;
    bool is_short = per_s * 100 < first_per_s * LEAST_PERCENT;
    printf("vault: %s at %u pieces a second\n", is_short ? "went short" : "worked",
           (unsigned)per_s);
    return TEE_SUCCESS;
}

static TEE_Result obey(enum command command, uint32_t number)
{
    switch (command) {
    case STORE:
        return store();
    case CHECK:
        return check();
    case CLAIM:
        return claim();
    case WORK:
        return work(number);
    default:
        return TEE_ERROR_NOT_SUPPORTED;
    }
}
