/* ASan knows nothing of the kernel's allocators, so the linker wraps them (--wrap). A free page is
 * poisoned. A free slab object is filled with junk, as its next owner is not known in advance. */
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "fixture.h"

enum { OBJECT_ALIGN = 16, JUNK = 0xdb };

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
void __real_arch_zero_page(void *page);
void __real_page_free(struct account *payer, void *page);
void __real_page_free_as_is(struct account *payer, void *page);
void *__real_slab_alloc(struct account *payer, size_t bytes);
void __real_slab_free(void *object);

static uint16_t *object_bytes;

static uint16_t *size_of(const void *object)
{
    return &object_bytes[(arch_physical(object) - board->pool_address) / OBJECT_ALIGN];
}

void guard_pool(void *pool, size_t bytes)
{
    object_bytes = calloc(bytes / OBJECT_ALIGN, sizeof *object_bytes);
    ASAN_POISON_MEMORY_REGION(pool, bytes);
}

void __wrap_arch_zero_page(void *page)
{
    if (!window_has(arch_physical(page)))
        ASAN_UNPOISON_MEMORY_REGION(page, PAGE_BYTES);
    __real_arch_zero_page(page);
}

/* The first word links the free pages. */
static void poison(void *page)
{
    ASAN_POISON_MEMORY_REGION((void **)page + 1, PAGE_BYTES - sizeof(void *));
    window_note_freeing(page);
}

void __wrap_page_free(struct account *payer, void *page)
{
    poison(page);
    __real_page_free(payer, page);
    /* Wiping lifts the poison. No test of tenants has a second host thread to take the page. */
    if (payer->wipes)
        poison(page);
}

void __wrap_page_free_as_is(struct account *payer, void *page)
{
    poison(page);
    __real_page_free_as_is(payer, page);
}

void *__wrap_slab_alloc(struct account *payer, size_t bytes)
{
    void *object = __real_slab_alloc(payer, bytes);
    if (object)
        *size_of(object) = (uint16_t)bytes;
    return object;
}

void __wrap_slab_free(void *object)
{
    assert_int_not_equal(*size_of(object), 0);
    memset(object, JUNK, *size_of(object));
    *size_of(object) = 0;
    __real_slab_free(object);
}
// NOLINTEND(bugprone-reserved-identifier)
