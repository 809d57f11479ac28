/* Panics, cancellation, time, random numbers and the trusted device. */
#include <bulkhead_ta.h>
#include <string.h>

#include "runtime.h"

enum { MS_PER_SECOND = 1000, NS_PER_MS = 1000000 };

void TEE_Panic(TEE_Result code)
{
    CALL(BH_TA_PANIC, code);
    __builtin_unreachable();
}

void bh_ta_fail(const char *cause)
{
    CALL(BH_TA_LOG, cause, strlen(cause));
    TEE_Panic(TEE_ERROR_BAD_PARAMETERS);
}

bool TEE_GetCancellationFlag(void)
{
    return !bh_ta_is_masked && CALL(BH_TA_IS_CANCELLED);
}

static bool set_mask(bool is_masked)
{
    bool was_masked = bh_ta_is_masked;
    bh_ta_is_masked = is_masked;
    return was_masked;
}

bool TEE_UnmaskCancellation(void)
{
    return set_mask(false);
}

bool TEE_MaskCancellation(void)
{
    return set_mask(true);
}

void TEE_GetSystemTime(TEE_Time *time)
{
    uint64_t ticks, rate;
    __asm__ volatile("isb; mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(ticks), "=r"(rate));
    *time = (TEE_Time){ticks / rate, ticks % rate * MS_PER_SECOND / rate};
}

void TEE_GetREETime(TEE_Time *time)
{
    uint64_t time_ms = CALL(BH_TA_LINUX_TIME) / NS_PER_MS;
    *time = (TEE_Time){time_ms / MS_PER_SECOND, time_ms % MS_PER_SECOND};
}

TEE_Result TEE_Wait(uint32_t time_ms)
{
    return CALL(BH_TA_WAIT, time_ms, !bh_ta_is_masked);
}

void TEE_GenerateRandom(void *memory, bh_tee_size bytes)
{
    CALL(BH_TA_RANDOM, memory, bytes);
}

TEE_Result bh_trusted_claim(uint32_t timeout_ms)
{
    return CALL(BH_TA_DEVICE_CLAIM, timeout_ms);
}

TEE_Result bh_trusted_release(void)
{
    return CALL(BH_TA_DEVICE_RELEASE);
}

TEE_Result bh_trusted_read(void *data, size_t *bytes, uint32_t timeout_ms)
{
    TEE_Result result = CALL(BH_TA_DEVICE_READ, data, bytes, timeout_ms);
    if (result)
        *bytes = 0;
    return result;
}

TEE_Result bh_trusted_write(const void *data, size_t bytes)
{
    return CALL(BH_TA_DEVICE_WRITE, data, bytes);
}

TEE_Result bh_trusted_speed(uint32_t *baud)
{
    return CALL(BH_TA_DEVICE_SPEED, baud);
}
