/* What an enclave's thread pointer points into. */
#pragma once
#include <locale.h>

#include "bulkhead.h"

struct thread_block {
    _Alignas(16) uint8_t musl[256]; /* its errno and locale, just below the pointer */
    struct bh_thread_words *words;
};

static inline void thread_block_use(struct thread_block *block, struct bh_thread_words *words)
{
    *block = (struct thread_block){.words = words};
    __asm__ volatile("msr tpidr_el0, %0" ::"r"(&block->words) : "memory");
    uselocale(LC_GLOBAL_LOCALE); /* strerror, for one, follows the thread's pointer to it */
}
