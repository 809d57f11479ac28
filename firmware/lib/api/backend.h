/* What differs between an enclave and a Linux process. lib/api builds bulkhead.h on top of it. */
#pragma once
#include "abi/rules.h"
#include "bulkhead.h"
#include "lib/speed.h"

/* Fills in the handle, the info and the memory: the local ring's pages, then the incoming's. */
int backend_topic_open(struct bh_topic *topic, const char *name);
void backend_topic_close(struct bh_topic *topic);
int backend_topic_sync(const struct bh_topic *topic);
void backend_topic_received(const struct bh_topic *topic, const struct bh_envelope *envelope);

/* Between these two an enclave's thread is not stopped because another has ended the enclave. */
void backend_begin_publish(void);
void backend_end_publish(void);

/* Once the thread has ended, its `words.running` is cleared and woken. */
int backend_thread_start(struct bh_thread *thread, const struct bh_thread_options *options);
void backend_thread_reap(struct bh_thread *thread);

/* BH_E_BUSY if the word differs, and BH_OK after any sleep. */
int backend_futex_wait(const uint32_t *word, uint32_t expected, uint64_t deadline_ticks);

bool backend_device_has_input(const struct bh_source *device);

/* May return early. Returns at once if a source has had news since the last call. */
int backend_sleep(struct bh_source *const sources[], size_t count, uint64_t deadline_ticks);

/* Whole pages, to addresses that are free: all of them, or none. */
int backend_move(uint8_t *from, uint8_t *to, size_t bytes);

void backend_log(const char *text, size_t bytes);

/* From lib/api, for the backends. */

static inline uint64_t now_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

uint64_t ns_from_ticks(uint64_t ticks);

/* Rounds up, so that a sleep never ends early. */
uint64_t ticks_from_ns(uint64_t ns);

static inline size_t whole_pages(size_t bytes)
{
    return (bytes + BH_PAGE_BYTES - 1) & ~(size_t)(BH_PAGE_BYTES - 1);
}

/* False if the name is too long. */
bool pad_name(char padded[BH_NAME_BYTES], const char *name);

static inline size_t topic_memory_bytes(const struct bh_topic *topic)
{
    return (size_t)(topic->info.local_pages + topic->info.incoming_pages) * BH_PAGE_BYTES;
}
