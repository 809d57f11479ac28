/* A small system on the host architecture. Tests play its enclaves, its loaders and its Linux by
 * making their calls, and a tick is a microsecond. */
#pragma once
#include <string.h>

#include "abi/card.h"
#include "abi/image.h"
#include "abi/portal.h"
#include "host.h"
#include "kernel/core/kernel.h"
#include "kernel/core/trace.h"
#include "unit.h"
#include "window.h"

/* They have 4, 2 and 3 ms of each period, and Linux takes idle time. */
enum { SAFETY, MISSION, LINUX, PARTITIONS };

/* Two enclaves of SAFETY, the more urgent first; one of MISSION; and a Linux process. */
enum { PILOT, LOGGER, SURVEY, VISION, PROGRAMS };

/* From SAFETY to the two others; from those two to SAFETY; and within SAFETY. */
enum { POSE, GOALS, INNER, TOPICS };

/* Of SAFETY, of Linux, and two of nobody. */
enum { AUTOPILOT, SHELL, SPARE, CARD };

#define MS UINT64_C(1000)
#define PERIOD (10 * MS)
#define INTERVAL (5 * MS) /* between messages, at each topic's permitted rate */
#define PORTAL_START ((uint64_t)BH_PORTAL_START_GIB << 30)
#define CARD_START (((uint64_t)BH_CARDS_START_GIB << 30) + (uint64_t)CARD * BH_CARD_STRIDE_BYTES)
#define CARD_PAGE (16 * PAGE_BYTES) /* where the host has nothing, so that a touch is a crash */

enum {
    READ_WRITE = BH_READ | BH_WRITE,
    SCRATCH = BH_RINGS_END, /* a page that each enclave and loader has for its arguments */
    LINUX_PAGES = 64,
    IMAGE_BYTES = 5000,
    SHARED_PAGES = 8,
    SLOTS = 8,
    SPARES = 2,
    MESSAGE_BYTES = 64,
    BURST = 3,
};

/* A test may change the rules and the board until it boots. */
extern struct bh_rules *const table;
extern struct board host_board;

extern struct task *linux_task;

/* The share of Linux's pages from 1 on, which holds the image that it offers. */
extern int image_share;

/* How long each program has had the core, counted apart from the kernel's own books. */
extern uint64_t spun_ticks[UINT8_MAX + 1];

void boot(void);

/* Makes ASan report a touch of a page that is not allocated. */
void guard_pool(void *pool, size_t bytes);

#define CALL(task, number, ...) make_call(task, BH_CALL_##number, (uint64_t[4]){__VA_ARGS__})
int make_call(struct task *task, uint64_t number, const uint64_t arguments[4]);

#define CALL_FROM(thread, number, ...)                                                             \
    call_from(thread, BH_CALL_##number, (uint64_t[4]){__VA_ARGS__})
int call_from(struct thread *thread, uint64_t number, const uint64_t arguments[4]);

/* Copies into the task's own memory, and returns the address there. */
uint64_t put(struct task *task, const void *data, size_t bytes);
uint64_t put_name(struct task *task, const char *text);
void *view(const struct task *task, uint64_t address);

/* The entry that the hardware would find, or 0. */
uint64_t translation(const struct task *task, uint64_t address);
uint64_t translation_in(const struct space *space, uint64_t address);

uint64_t linux_page(uint64_t page);
int share_pages(uint64_t first, uint64_t pages);

/* Of the portal's last opening that this has seen, which may be over. */
uint64_t latest_ticket(unsigned portal);

/* The task of that kind that last became ready in the partition, or NULL. A new loader gets its
 * space. */
struct task *ready_task(unsigned partition, enum task_kind kind);

/* A new loader, with its scratch page. */
struct task *loader_in(unsigned partition);
struct task *linux_begins_load(void);
int admit(struct task *loader, unsigned program);
int give_page(struct task *loader, uint64_t address, uint64_t access);

/* Exits, and takes the task apart at once, out of turn. */
void end(struct task *task, int status);

/* The whole of a load that Linux asks for. */
struct task *start(unsigned program);

/* At the first thread's priority. */
struct thread *add_thread(struct task *task, int core);

/* Does the kernel's work, in no time, and returns who has the core then. NULL is idle, or a restart
 * of Linux that may be waiting for a tenant, and so needs time to pass. */
struct task *running(void);
struct thread *running_thread(void);

/* Time passes, and whoever has the core spins. */
void run_until(uint64_t ticks);
void run_until_running(const struct task *task);
void work(const struct task *task, uint64_t ticks);

void linux_sleeps(void);

/* Allocates all that is left of the quota but `pages`. */
void leave_pages(unsigned partition, uint32_t pages);
uint32_t used_pages(unsigned partition);

struct bh_trace_ring *trace_of(unsigned partition);
unsigned count_events(unsigned partition, enum bh_event event);
const struct bh_record *nth_event(unsigned partition, enum bh_event event, unsigned n);
const struct bh_record *last_event(unsigned partition, enum bh_event event);

#define assert_stops(statement, reason)                                                            \
    do {                                                                                           \
        static jmp_buf stopped;                                                                    \
        host.on_stop = &stopped;                                                                   \
        if (!setjmp(stopped)) {                                                                    \
            statement;                                                                             \
            fail_msg("the kernel went on");                                                        \
        }                                                                                          \
        host.on_stop = NULL;                                                                       \
        assert_non_null(strstr(host.stop_reason, reason));                                         \
    } while (0)
