/* What the part of the runtime that knows no Linux offers to gpl/, which does.
 *
 * All of it runs on one thread, so an interrupt's handler never cuts into other code of the
 * driver's. Errors are negative errnos. */
#pragma once
#include "abi/driver.h"
#include "bulkhead.h"
#include "services/driver/gate.h"

extern const struct bh_driver_settings *settings;

/* Logs the line and ends the enclave with a failure, after which the rules may restart it. */
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Both give up if the rules refuse. The name is the driver's with that suffix, or as it stands. */
void open_topic(struct bh_topic *topic, enum bh_role role, const char *name);
void open_own_topic(struct bh_topic *topic, enum bh_role role, const char *suffix);

/* What a driver may be given to call through, for a function that gpl/ has declared a CALLBACK. */
void *pointer_for_driver(const void *callback);

/* Work for the main loop. It runs when its source has news, and once when it is due. */
struct chore {
    void (*run)(void);
    struct bh_source *source; /* or NULL */
    uint64_t due_ns;          /* or BH_NEVER, as it is again whenever `run` begins */
};

/* For good. To add one again does nothing. */
void chore_add(struct chore *chore);

/* Zeroed and aligned to 16, or NULL. */
void *heap_take(size_t bytes);
void heap_give(void *memory);

/* One transaction with a chip. `on_interrupt` is called for as long as the chip holds its line. */
int bus_transfer(uint8_t address, const void *out, size_t out_bytes, void *in, size_t in_bytes);
void bus_listen(void (*on_interrupt)(void));

/* Has Linux do something, and waits for its answer until the rules' timeout. */
int redirect(enum bh_redirect what, const char *name, int64_t value, int64_t *result);

/* The same with no waiting, and no answer. */
void redirect_and_go_on(enum bh_redirect what, const char *name, int64_t value);

/* The watchdog does not hold this time against the driver. */
extern bool is_waiting_for_linux;

/* How many have been refused or gone unanswered. */
extern unsigned failed_redirects;

/* From gpl/. */

extern const char linux_vermagic[];

/* What `sp_el0` points to in Linux. It starts a page. */
void *task_stand_in(void);

void jiffies_update(void);

/* Once every module's init has run. */
void device_start(void);

/* Turns Linux's request, of which only the sizes have been checked, into the answer. */
void twin_answer(struct bh_twin_message *message);
