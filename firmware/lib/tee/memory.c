/* The TA's heap, under GlobalPlatform's names and C's, and the other functions on memory. */
#include <stdlib.h>
#include <string.h>

#include "heap.h"
#include "runtime.h"

enum { NOT_ITS_OWN, ITS_OWN, A_CLIENTS }; /* from BH_TA_CHECK_MEMORY */

static struct arenas heap;
static size_t heap_bytes;
static const void *instance_data;

void bh_ta_start_heap(size_t bytes)
{
    heap_bytes = bytes;
    arenas_add(&heap, (void *)BH_TA_HEAP_START, bytes);
}

static size_t room_of(const void *memory)
{
    uintptr_t offset = (uintptr_t)memory - BH_TA_HEAP_START;
    size_t room =
        offset && offset < heap_bytes && !(offset % ARENA_ALIGN) ? arenas_room(memory) : 0;
    if (!room)
        bh_ta_fail("it freed or resized memory that is not allocated");
    return room;
}

void TEE_Free(void *memory)
{
    if (memory && room_of(memory))
        arenas_give(&heap, memory);
}

static void *resize(void *memory, size_t bytes)
{
    size_t room = memory ? room_of(memory) : 0;
    void *moved = memory && bytes <= room && bytes >= room / 2 ? NULL : arenas_take(&heap, bytes);
    if (moved && memory) {
        memcpy(moved, memory, bytes < room ? bytes : room);
        arenas_give(&heap, memory);
    } else if (memory && bytes <= room) {
        /* So that what it grows by later is zero. */
        memset((uint8_t *)memory + bytes, 0, room - bytes);
        return memory;
    }
    return moved;
}

void *TEE_Malloc(bh_tee_size bytes, uint32_t hint)
{
    (void)hint;
    return arenas_take(&heap, bytes);
}

void *TEE_Realloc(void *memory, bh_tee_size bytes)
{
    return resize(memory, bytes);
}

REPLACEABLE void *malloc(size_t bytes)
{
    return arenas_take(&heap, bytes);
}

REPLACEABLE void *calloc(size_t count, size_t bytes)
{
    return __builtin_mul_overflow(count, bytes, &bytes) ? NULL : arenas_take(&heap, bytes);
}

REPLACEABLE void *realloc(void *memory, size_t bytes)
{
    return resize(memory, bytes);
}

REPLACEABLE void free(void *memory)
{
    TEE_Free(memory);
}

void *TEE_MemMove(void *to, const void *from, bh_tee_size bytes)
{
    return memmove(to, from, bytes);
}

/* TAs compare secrets with it, so it takes as long wherever they differ. */
int32_t TEE_MemCompare(const void *first, const void *second, bh_tee_size bytes)
{
    const volatile uint8_t *a = first, *b = second;
    int32_t order = 0;
    while (bytes--) {
        int32_t difference = a[bytes] - b[bytes];
        order = (order & ((difference ? 1 : 0) - 1)) | difference;
    }
    return order;
}

void TEE_MemFill(void *memory, uint32_t value, bh_tee_size bytes)
{
    memset(memory, (uint8_t)value, bytes);
}

TEE_Result TEE_CheckMemoryAccessRights(uint32_t flags, void *memory, bh_tee_size bytes)
{
    uint64_t owner = CALL(BH_TA_CHECK_MEMORY, memory, bytes, !!(flags & TEE_MEMORY_ACCESS_WRITE));
    bool may = owner == ITS_OWN || (owner == A_CLIENTS && flags & TEE_MEMORY_ACCESS_ANY_OWNER);
    return may ? TEE_SUCCESS : TEE_ERROR_ACCESS_DENIED;
}

void TEE_SetInstanceData(const void *data)
{
    instance_data = data;
}

void *TEE_GetInstanceData(void)
{
    return (void *)instance_data;
}
