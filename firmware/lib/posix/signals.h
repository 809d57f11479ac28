/* Signals, all within the enclave. Signal n is bit n - 1 of a set. A pending one has its bit set,
 * for a thread or for the process, and its details in one queue if there was room. */
#pragma once
#include "lib/posix/thread.h"

/* The call is made again whatever the handler's flags. */
enum { ERESTARTNOINTR = ERESTARTSYS + 1 };

enum { SIGNALS = 64, MAX_QUEUED_SIGNALS = 128, LEAST_SIGNAL_STACK_BYTES = 5120 };

#define ESR_EC(syndrome) ((unsigned)((syndrome) >> 26 & 0x3f))

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define FAULTS                                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) |         \
     SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS))

/* The start of a siginfo_t. */
struct signal_info {
    int32_t number, error, code, padding;
    union {
        struct {
            int32_t sender, uid;
        };
        struct {
            int32_t timer, overruns;
        };
        uint64_t address;
    };
    uint64_t value;
};

/* Linux's struct sigaction. */
struct action {
    uint64_t handler, flags, restorer, mask;
};

struct actions {
    struct action of[SIGNALS]; /* signal n is at n - 1 */
    uint64_t handled, ignored;
};

extern struct actions program_actions;

void action_set(struct actions *actions, int number, const struct action *action);

/* Linux is heeded, here and below, only for the signals that it may send to this program. */
void signals_start(uint64_t ignored_by_proxy);
void signals_from_linux(uint64_t set);

/* To a thread, or with NULL to the process. -EAGAIN if a real-time one finds the queue full. */
int signal_post(struct thread *thread, const struct signal_info *info);

/* The timer's own, if it has one pending. */
struct signal_info *signal_of_timer(int timer);

/* Takes one of the set that is pending for this thread. */
bool signal_take(struct thread *self, uint64_t set, struct signal_info *info);

uint64_t signals_pending(const struct thread *thread);
void signals_discard(uint64_t set);
void signals_block(struct thread *self, uint64_t set);

/* Those that would have no effect now. */
uint64_t signals_harmless(void);

/* In a wait. Ends the program for a signal that kills it. True, if `may_interrupt`, when a handler
 * is due; no other thread will then take that signal. */
bool signals_interrupt(struct thread *self, bool may_interrupt);

/* The thread has ended. */
void signals_leave(struct thread *self);

/* The program is ending in this thread, so no handler will run again. */
void signals_fall_silent(struct thread *self);

/* delivery.c */

/* Settles a call that gave ERESTARTSYS, and enters the handlers that are due. */
void signals_deliver(struct thread *self);

void signals_fault(struct thread *self);
