#include "lib/posix/settings.h"

#include <string.h>

#include "bulkhead_posix.h"
#include "lib/posix/posix.h"

enum { CALL_NUMBERS = 512 };

/* Long enough for anyone, and short enough to add to the time. */
#define LONGEST_NS (UINT64_C(1) << 62)

const struct bh_static_settings *settings;
struct strings signed_name, signed_arguments, signed_environment;
struct posix_settings posix_settings;

static uint64_t usual_timeout_ns, timeouts_ns[CALL_NUMBERS]; /* 0: the usual one */

struct strings strings_take(struct strings *rest, size_t count)
{
    struct strings taken = {rest->text, 0, count};
    for (; count; count--) {
        size_t length = strnlen(rest->text, rest->bytes);
        if (length == rest->bytes)
            return (struct strings){0};
        taken.bytes += length + 1;
        rest->text += length + 1;
        rest->bytes -= length + 1;
    }
    return taken;
}

const char *settings_read(void)
{
    size_t bytes;
    settings = bh_settings(&bytes);
    if (bytes < sizeof *settings || settings->version != BH_STATIC_VERSION)
        return "its settings are of another version";
    const struct bh_call_timeout *timeouts = (const void *)(settings + 1);
    size_t fixed_bytes = sizeof *settings + settings->call_timeout_count * sizeof *timeouts;
    if (fixed_bytes > bytes)
        return "its settings are cut short";
    struct strings rest = {(const char *)settings + fixed_bytes, bytes - fixed_bytes, 0};
    signed_name = strings_take(&rest, 1);
    signed_arguments = strings_take(&rest, settings->argument_count);
    signed_environment = strings_take(&rest, settings->environment_count);
    if (!signed_name.text || !signed_arguments.text || !signed_environment.text)
        return "its settings are cut short";
    if (!settings->priority || settings->threads < 2)
        return "it needs a priority of at least 1, and at least 2 threads";

    timeout_set(BH_EVERY_CALL, settings->timeout_ns);
    for (uint32_t i = 0; i < settings->call_timeout_count; i++)
        if (timeout_set((long)timeouts[i].number, timeouts[i].timeout_ns) < 0)
            return "it has a timeout for a call that does not exist";
    posix_settings.read_ahead_bytes = settings->read_ahead_bytes;
    posix_settings.write_behind_bytes = settings->write_behind_bytes;
    return NULL;
}

uint64_t timeout_ns_of(uint64_t call)
{
    uint64_t ns = call < CALL_NUMBERS && timeouts_ns[call] ? timeouts_ns[call] : usual_timeout_ns;
    return ns < LONGEST_NS ? ns : 0;
}

int timeout_set(long call, uint64_t timeout_ns)
{
    if (call < BH_EVERY_CALL || call >= CALL_NUMBERS)
        return -EINVAL;
    *(call == BH_EVERY_CALL ? &usual_timeout_ns : &timeouts_ns[call]) =
        timeout_ns ? timeout_ns : LONGEST_NS;
    return 0;
}
