/* What a program uses, whether it is built as an enclave or as a Linux process.
 *
 * A program starts at `int main(void)`. Functions that return int give a negative enum bh_status on
 * failure. Only those that take a time block, and bh_next_period. Any thread may call any of them,
 * but each topic, device and thread is for one caller at a time. Opening and closing topics, bh_brk
 * and bh_random take a mutex against the program's other threads. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/bus.h"
#include "abi/calls.h"
#include "abi/card.h"
#include "abi/status.h"
#include "lib/ring/ring.h"

#define BH_MS 1000000ULL /* in nanoseconds */
#define BH_SECOND (1000 * BH_MS)
#define BH_NEVER UINT64_MAX /* as a deadline */

/* Time */

/* Since power-on, which on a board is well before any program starts. Every partition reads the
 * same clock. */
uint64_t bh_now_ns(void);

void bh_sleep_until(uint64_t time_ns);

/* Lets the partition's other ready threads of this priority go first. */
void bh_yield(void);

/* Ends this job and sleeps until the next release of the period that the rules give. The first
 * call starts the series, so set-up before it has no deadline. For the first thread alone. */
int bh_next_period(void);

/* Topics */

/* Something that bh_wait can sleep on. The fields of these structs are private. */
struct bh_source {
    int handle;
    bool is_topic;
    const struct bh_source_kind *kind; /* NULL for a topic or a device */
};

/* How another library takes part in bh_wait. `before_sleep` may bring the deadline forward, and
 * says whether to sleep on the handle. */
struct bh_source_kind {
    bool (*has_news)(struct bh_source *source);
    bool (*before_sleep)(struct bh_source *source, uint64_t *deadline_ns);
    void (*after_sleep)(struct bh_source *source, bool was_woken);
    void (*end_wait)(struct bh_source *source);
};

struct bh_topic {
    struct bh_source source;
    enum bh_role role;
    struct bh_topic_info info;
    uint8_t *memory;
    struct ring local;    /* shared within this partition */
    struct ring incoming; /* from the others */
    struct ring_reader local_reader;
    struct ring_reader incoming_reader;
    bool incoming_first;
    enum { BH_ONLY_LOCAL = 1, BH_ONLY_INCOMING = 2 } only; /* else both rings, none, or timed */
};

struct bh_device {
    struct bh_source source;
};

struct bh_message_info {
    uint64_t sent_ns;
    uint32_t sender; /* a partition's index; the kernel vouches for any but the receiver's own */
    uint64_t lost;   /* messages overwritten, so far, before this subscriber read them */
};

/* A name that the rules cover only by a pattern is made by the first to open it, and lasts until
 * the last has closed it. BH_E_LIMIT means that this partition has its most open of that pattern.
 */
int bh_advertise(struct bh_topic *topic, const char *name);

/* The subscriber sees messages published from now on. */
int bh_subscribe(struct bh_topic *topic, const char *name);

/* Never waits. BH_E_RATE means that only this partition's subscribers got the message. */
int bh_publish(struct bh_topic *topic, const void *message, size_t bytes);

/* Returns the next message's size, or BH_E_EMPTY. A message larger than `capacity` is passed over
 * with BH_E_SIZE. `info` may be NULL. */
int bh_receive(struct bh_topic *topic, void *message, size_t capacity,
               struct bh_message_info *info);

/* The `sender` that this partition's own messages have on an open topic. */
uint32_t bh_own_sender(const struct bh_topic *topic);

void bh_topic_close(struct bh_topic *topic);

/* Serial devices */

int bh_device_open(struct bh_device *device, const char *name);

/* Both return how many bytes they moved, which may be none. Each direction queues 4 KiB.
 * On a shared device each BH_DEVICE_STEP_BYTES of a write go whole or not at all, and an enclave's
 * write that moves nothing says why: BH_E_RATE, or BH_E_BUSY for a full queue. */
int bh_device_read(struct bh_device *device, void *data, size_t capacity);
int bh_device_write(struct bh_device *device, const void *data, size_t bytes);

/* For the device's owner. `value` matters only to BH_DEVICE_SET_BAUD. */
int bh_device_control(struct bh_device *device, enum bh_device_request request, uint32_t value);

/* A chip on an SPI or I2C device. */
struct bh_chip {
    uint8_t address;   /* seven bits on I2C; the chip select on SPI */
    uint8_t mode;      /* on SPI, made of enum bh_bus_mode */
    uint32_t clock_hz; /* at most */
};

/* One transaction: writes and then reads, up to BH_BUS_BYTES each, without letting go of the bus.
 * After BH_E_TIMEOUT it has either begun, and runs to its end, or never will. */
int bh_transfer(struct bh_device *bus, const struct bh_chip *chip, const void *out,
                size_t out_bytes, void *in, size_t in_bytes, uint64_t deadline_ns);

/* A card is a device with registers, for an enclave alone. This maps their page, as abi/card.h lays
 * it out, until the enclave ends. A second time it is BH_E_ADDRESS. */
int bh_card_map(struct bh_device *card, volatile uint8_t **registers);

/* Lets the card interrupt once. It has news for bh_wait whenever its interrupt is masked: until the
 * first of these calls, and from each interrupt to the next. */
int bh_card_unmask(struct bh_device *card);

/* Returns the index of a source that has news, or BH_E_TIMEOUT at the deadline. At most BH_MAX_WAIT
 * sources. A receive may still find nothing, when the news was this partition's own message. */
int bh_wait(struct bh_source *const sources[], size_t count, uint64_t deadline_ns);

/* BH_OK once every source has news. */
int bh_wait_all(struct bh_source *const sources[], size_t count, uint64_t deadline_ns);

/* Threads */

/* Its fields are private. It has to stay where it is until bh_thread_join has succeeded. */
struct bh_thread {
    struct bh_thread_words words;
    void (*function)(void *argument);
    void *argument;
    uintptr_t handle;
    size_t stack_bytes;
};

struct bh_thread_options {
    size_t stack_bytes; /* up to BH_MAX_STACK_BYTES */
    int priority;       /* up to the program's own in the rules, or BH_INHERIT */
    int core;           /* one of the partition's, or BH_INHERIT; the thread stays there */
};

#define BH_MAX_STACK_BYTES ((size_t)8 << 20)
#define BH_THREAD_DEFAULTS ((struct bh_thread_options){32768, BH_INHERIT, BH_INHERIT})

/* The rules say how many threads an enclave may have. `options` may be NULL. The thread ends when
 * the function returns; bh_exit or a fault in any thread ends them all. */
int bh_thread_start(struct bh_thread *thread, void (*function)(void *), void *argument,
                    const struct bh_thread_options *options);

/* Waits for its end, and frees its stack. */
int bh_thread_join(struct bh_thread *thread, uint64_t deadline_ns);

/* Sleeps if the word holds `expected`, and is BH_E_BUSY if not. BH_OK may come without a wake. */
int bh_futex_wait(const uint32_t *word, uint32_t expected, uint64_t deadline_ns);

/* Wakes up to `count` of this program's threads, those that came first. Returns how many. */
int bh_futex_wake(const uint32_t *word, uint32_t count);

/* All zero is unlocked. The holder does not inherit a waiter's priority. */
struct bh_mutex {
    uint32_t state;
};

int bh_lock(struct bh_mutex *mutex, uint64_t deadline_ns);
void bh_unlock(struct bh_mutex *mutex);

/* Random numbers */

/* Fit for keys. In an enclave they come from a seed that Linux neither sees nor affects. */
void bh_random(void *data, size_t bytes);

/* Memory and other enclaves */

/* Maps zeroed pages at an address from 0x400000 up: all of them, or none. `access` is made of
 * enum bh_access, and cannot be both writable and executable. */
int bh_map(void *address, size_t bytes, unsigned access);
int bh_unmap(void *address, size_t bytes);

/* Stops at the first page that is not the caller's own. A page in fenced RAM cannot become
 * executable: map it with BH_SECURE. */
int bh_protect(void *address, size_t bytes, unsigned access);

/* Gives writable memory a new size, in place or at an address clear of the old range. The contents
 * stay, and nothing is copied. All of the old range must be mapped; then a failure changes nothing.
 */
int bh_remap(void *address, size_t bytes, void *new_address, size_t new_bytes);

/* Sets the size of the one heap, which starts at BH_HEAP. Pages that are added are zeroed. */
#define BH_HEAP ((uint8_t *)0x4000000000)
int bh_brk(size_t bytes);

/* As returning from main. Any status but 0 is a failure, after which the rules may restart it. */
_Noreturn void bh_exit(int status);

/* Verifies and starts the stored image of that name, at this partition's cost. After
 * BH_E_TIMEOUT the load goes on, and a further start is BH_E_BUSY until it ends. A Linux
 * process has no deadline here: the loader runs ahead of Linux, on its time, until it is done.
 * One thread at a time may start programs, and only on the first thread's core. */
int bh_start(const char *name, uint64_t deadline_ns);

struct bh_donation {
    uint64_t budget_ns;  /* in each of the partition's periods; both sides need BH_LEAST_GRANT_US */
    size_t memory_bytes; /* of secure RAM, for all of the enclave: code, stack, tables, threads */
    size_t fenced_bytes;
};

/* The same for an enclave of this partition and core, which gets what is donated and no more. It
 * comes out of what the caller lives on: its own donation, or else what the partition's enclaves
 * share. It goes back once the enclave, and those that it started in the partition, have ended. The
 * budget moves in the period after the start. The caller pays for the loading. Not for a process.
 */
int bh_spawn(const char *name, const struct bh_donation *donation, uint64_t deadline_ns);

/* Powers the machine off if the partition has that right. */
int bh_shutdown(void);

/* Reporting */

/* The bytes that the build attached to this program. They are signed with an enclave's image,
 * read-only, and aligned to a page. NULL when there are none. */
const void *bh_settings(size_t *bytes);

/* The bulk of a signed image, in writable secure pages that the enclave may move, protect or unmap.
 * The rest of the last page is zero. NULL when there is none, and in a process. */
void *bh_payload(size_t *bytes);

/* One line, cut at 128 bytes, to the run's log. */
void bh_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A number for the trace, under a tag of the program's choice. */
void bh_note(uint16_t tag, int64_t value);

/* A few words for an enum bh_status. */
const char *bh_status_text(int status);
