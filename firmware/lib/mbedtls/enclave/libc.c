/* What Mbed TLS asks of the C library that musl would ask of Linux. */
#include <stdlib.h>
#include <time.h>

#include "bulkhead.h"
#include "lib/mbedtls/enclave/heap.h"
#include "lib/mbedtls/port.h"

static struct heap heap;
static int64_t power_on_unix_s;

void *calloc(size_t count, size_t bytes)
{
    return __builtin_mul_overflow(count, bytes, &bytes) ? NULL : heap_take(&heap, bytes);
}

void free(void *memory)
{
    heap_give(&heap, memory);
}

void port_set_date(int64_t unix_s)
{
    power_on_unix_s = unix_s;
}

time_t time(time_t *result)
{
    time_t now = power_on_unix_s + (time_t)(bh_now_ns() / BH_SECOND);
    if (result)
        *result = now;
    return now;
}
