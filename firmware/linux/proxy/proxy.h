/* One process that serves one enclave's portal. The enclave may do whatever this process may, so
 * nothing here defends Linux against it. */
#pragma once
#include <signal.h>

#include "abi/proxy.h"
#include "linux/module/portal_ioctl.h"
#include "linux/runtime/process.h"

#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)

/* Ends a call early. It is the one catchable signal that is not passed on. */
#define CANCEL_SIGNAL BH_PROXY_SIGNALS

/* The proxy's own descriptors lie above the enclave's limit, and close on exec. */
enum { PORTAL = BH_PROXY_DESCRIPTORS, URING, OWN_ERRORS, FIRST_SPARE };

/* The status of `run` when the enclave has given none, as env(1) and timeout(1) have it. */
enum { STATUS_PROXY_FAILED = 125, STATUS_NOT_STARTED = 126, STATUS_NOT_FOUND = 127 };

/* launch.c. `words` are the image and its arguments. */
int serve_all(void);
int run_image(char *const words[]);

/* session.c */
_Noreturn void session_serve(int portal, const struct bulkhead_claim *claim, char *const words[],
                             bool is_run);
_Noreturn void session_end(void);
_Noreturn void session_fail(const char *what);
int64_t session_describe(struct bh_proxy_process *process, char *text, size_t capacity);

/* Lets the caller's process have descriptors above the enclave's, until it puts `old` back. */
struct rlimit;
int lift_descriptor_limit(struct rlimit *old);

/* portal.c */
extern struct bh_proxy_control *control;
extern struct bh_uring_header *uring;

static inline void *page_at(size_t page)
{
    return (uint8_t *)control + page * BH_PAGE_BYTES;
}

void portal_prepare(uint32_t most_pages);
void portal_lend_first(void);
bool portal_has_chores(void);
void portal_do_chores(void);

/* calls.c */
void calls_start(void);

/* False while the enclave has too many answers yet to take. */
bool calls_pass_signal(int signal);

/* spawn.c */
int64_t spawn_child(const struct bh_proxy_child *child, char *text, size_t bytes,
                    const struct bh_proxy_move moves[]);
