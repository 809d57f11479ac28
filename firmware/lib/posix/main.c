/* The POSIX runtime: an enclave that runs the static Linux program in its payload. See
 * docs/posix.md. */
#include "lib/posix/clock.h"
#include "lib/posix/files/files.h"
#include "lib/posix/load.h"
#include "lib/posix/signals.h"
#include "lib/posix/wait.h"

enum {
    CANNOT_RUN = 126, /* as a shell has it */
    EARLY_BYTES = 64 << 10,
    USUAL_TEXT_BYTES = 8 << 10,
    MOST_TEXT_BYTES = 512 << 10,
    TEXT_GROWTH = 8,
};

#define SPIN_NS (BH_MS / 2)
#define LONGEST_START_NS (30 * BH_SECOND) /* unless there is a timeout; Linux may have to boot */

struct bh_proxy_process posix_process;

/* Of `bulkhead-proxy run`: its arguments, and then its environment. */
struct command {
    char *text;
    size_t bytes, capacity;
};

static int64_t ask_for_command(struct command *command, uint64_t deadline_ns)
{
    int status = bh_io_connect(deadline_ns);
    int64_t bytes = status < 0 ? bh_io_errno(status) : -E2BIG;
    for (size_t capacity = USUAL_TEXT_BYTES; bytes == -E2BIG && capacity <= MOST_TEXT_BYTES;
         capacity *= TEXT_GROWTH) {
        char *text = posix_pages(capacity);
        if (!text)
            return -ENOMEM;
        uint64_t asked_ns = bh_now_ns();
        bytes = bh_io_describe(&posix_process, text, capacity, deadline_ns);
        if (bytes < 0) {
            posix_pages_free(text, capacity);
            continue;
        }
        *command = (struct command){text, (size_t)bytes, capacity};
        clock_start(posix_process.real_time_ns, asked_ns);
    }
    return bytes;
}

static const char *start(void)
{
    static const struct bh_io_options options = {EARLY_BYTES, SPIN_NS, true, is_roused};
    struct binary binary;
    const char *flaw = settings_read();
    /* First, so that Linux gets ready while the program is put in place. */
    if (!flaw && bh_io_open(&options) < 0)
        flaw = "its portal does not open";
    if (!flaw)
        flaw = load_binary(&binary);
    if (flaw)
        return flaw;

    struct command command = {.text = ""};
    uint64_t timeout_ns = timeout_ns_of(UINT64_MAX);
    int64_t status = ask_for_command(&command, bh_now_ns() + (timeout_ns ?: LONGEST_START_NS));
    if (status < 0 && !(settings->flags & BH_STATIC_ARGUMENTS_SIGNED))
        return status == -E2BIG ? "its arguments and environment are over 512 KiB"
                                : "Linux does not say what its arguments are";
    if (status < 0) {
        bh_log("starting without Linux: error %d", (int)-status);
        posix_process = (struct bh_proxy_process){0};
    }
    struct strings rest = {command.text, command.bytes, 0};
    struct strings arguments = strings_take(&rest, posix_process.argument_count);
    struct strings environment = strings_take(&rest, posix_process.variable_count);
    if (!arguments.text || !environment.text)
        return "Linux's account of its arguments is damaged";
    if (arguments.count) { /* The name is always the signed one. */
        strings_take(&arguments, 1);
        arguments.count--;
    }
    if (settings->flags & BH_STATIC_ARGUMENTS_SIGNED)
        arguments = signed_arguments;
    if (settings->flags & BH_STATIC_ENVIRONMENT_SIGNED)
        environment = signed_environment;
    uint64_t stack = load_stack(&binary, arguments, environment);
    if (command.capacity)
        posix_pages_free(command.text, command.capacity);

    /* The proxy's mask is not handed down, as it could disarm the program's own timers. */
    signals_start(posix_process.ignored_signals);
    bool is_an_id = posix_process.pid && posix_process.pid <= LAST_LINUX_ID;
    process_id = is_an_id ? (int)posix_process.pid : new_id();
    files_start(&posix_process);
    return stack && thread_start_first(binary.entry, stack) ? NULL
                                                            : "its partition is out of memory";
}

int main(void)
{
    threads_init();
    const char *flaw = start();
    if (!flaw)
        supervise();
    bh_log("cannot run the program: %s", flaw);
    bh_io_set_ending(BH_PROXY_EXITED, CANNOT_RUN);
    return CANNOT_RUN;
}
