#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "trials.h"

enum { MOST_WORDS = 64 };

struct bh_arena scratch;
struct bh_proxy_process process;
char *words[MOST_WORDS + 2], **variables;
bool has_signal;

void finish(int status)
{
    bh_io_set_ending(BH_PROXY_EXITED, status);
    bh_exit(0);
}

void say(int descriptor, const char *format, ...)
{
    char line[BH_LOG_BYTES * 2];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    struct bh_arena arena;
    if (bh_arena_open(&arena, sizeof line, SOON) < 0 ||
        DO(bh_io_write(descriptor, bh_arena_text(&arena, line), strlen(line), BH_IO_HERE)) < 0)
        bh_log("%s", line);
    bh_arena_close(&arena);
}

void same(int64_t found, int64_t wanted, const char *text, int line)
{
    if (found == wanted)
        return;
    has_signal = false;
    say(2, "line %d: %.150s is %ld, not %ld\n", line, text, found, wanted);
    finish(1);
}

int good(int64_t result, const char *text, int line)
{
    same(result < 0 ? result : 0, 0, text, line);
    return (int)result;
}

int open_path(const char *path, int flags)
{
    return GOOD(DO(bh_io_openat(AT_FDCWD, bh_arena_text(&scratch, path), flags, 0666)));
}

void open_pipe(int ends[2])
{
    struct bh_io_op op = BH_IO_CALL(SYS_pipe2, BH_IO_ZERO, 0, 0);
    void *shared = bh_arena_push(&scratch, sizeof(int[2]));
    bh_io_point(&op, 0, shared, sizeof(int[2]));
    SAME(DO(op), 0);
    memcpy(ends, shared, sizeof(int[2]));
}

static void try_echo(void)
{
    for (char **word = words + 2; *word; word++)
        say(1, "[%s]\n", *word);
    for (char **variable = variables; *variable; variable++)
        if (!strncmp(*variable, "GREETING=", 9))
            say(1, "%s\n", *variable);
    say(1, "umask %o, uid %u, descriptors %lx\n", process.umask, process.uid,
        process.open_descriptors[0]);
    say(1, "first %d\n", open_path("init", O_RDONLY));
}

static void try_ending(void)
{
    int value = (int)strtol(words[3], NULL, 10);
    if (!strcmp(words[2], "exit"))
        finish(value);
    if (!strcmp(words[2], "signal"))
        bh_io_set_ending(BH_PROXY_SIGNALLED, value);
    else
        __builtin_trap();
    bh_exit(0);
}

static bool is_interrupted(void)
{
    return __atomic_load_n(&has_signal, __ATOMIC_ACQUIRE);
}

static void describe(void)
{
    static char text[16384];
    GOOD(bh_io_describe(&process, text, sizeof text, SOON));
    CHECK(process.argument_count + process.variable_count <= MOST_WORDS);
    variables = words + process.argument_count + 1;
    char *next = text;
    for (uint32_t i = 0; i < process.argument_count + process.variable_count; i++) {
        words[i + (i >= process.argument_count)] = next;
        next += strlen(next) + 1;
    }
}

int main(void)
{
#define TRIAL(name)                                                                                \
    {                                                                                              \
#name, try_##name                                                                          \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } trials[] = {
        TRIAL(echo),    TRIAL(ending),  TRIAL(files),  TRIAL(vectors),      TRIAL(chains),
        TRIAL(streams), TRIAL(copy),    TRIAL(quota),  TRIAL(timeouts),     TRIAL(fifo),
        TRIAL(orphan),  TRIAL(calls),   TRIAL(spawn),  TRIAL(signals),      TRIAL(handover),
        TRIAL(sockets), TRIAL(threads), TRIAL(topics), TRIAL(interruption), TRIAL(flood),
        TRIAL(speed),
    };
    if (bh_io_open(&(struct bh_io_options){.early_bytes = 256 << 10,
                                           .spin_ns = BH_MS,
                                           .takes_signals = true,
                                           .is_interrupted = is_interrupted}) < 0)
        return 1;
    GOOD(bh_arena_open(&scratch, 64 << 10, SOON));
    describe();
    if (!process.is_run)
        try_heir();
    for (size_t i = 0; words[1] && i < sizeof trials / sizeof *trials; i++) {
        if (!strcmp(words[1], trials[i].name)) {
            trials[i].run();
            SAME(bh_io_counts().stale + bh_io_counts().lies, 0);
            finish(0);
        }
    }
    say(2, "no such trial\n");
    finish(2);
}
