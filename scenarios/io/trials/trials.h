/* The library's trials in a guest. Each is named on the command line, and ends with 0 or says on
 * standard error which check failed. */
#pragma once
#include <bulkhead_io.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#define SOON (bh_now_ns() + 5 * BH_SECOND)
#define IN_MS(count) (bh_now_ns() + (count)*BH_MS)
#define DO(op) bh_io_do(op, SOON)
#define CALL(name, ...) DO(BH_IO_CALL(SYS_##name, BH_IO_NUMBER, 0, __VA_ARGS__))

#define SAME(found, wanted) same((int64_t)(found), (int64_t)(wanted), #found, __LINE__)
#define CHECK(holds) SAME(!!(holds), true)
#define GOOD(result) good(result, #result, __LINE__)

void same(int64_t found, int64_t wanted, const char *text, int line);
int good(int64_t result, const char *text, int line);
void say(int descriptor, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void finish(int status);

int open_path(const char *path, int flags);
void open_pipe(int ends[2]);

/* Never popped. */
extern struct bh_arena scratch;
extern struct bh_proxy_process process;
extern char *words[], **variables;

/* What the library's `is_interrupted` says. */
extern bool has_signal;

void try_files(void), try_vectors(void), try_chains(void), try_streams(void), try_copy(void);
void try_quota(void), try_timeouts(void), try_fifo(void), try_orphan(void);
void try_calls(void), try_spawn(void), try_signals(void), try_handover(void), try_heir(void);
void try_sockets(void), try_threads(void), try_interruption(void), try_topics(void);
void try_flood(void), try_speed(void);
