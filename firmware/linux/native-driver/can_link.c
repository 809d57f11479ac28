/* What `ip link set DEVICE up type can bitrate RATE` does, which BusyBox's `ip` cannot. musl has no
 * headers of Linux's, so the numbers of rtnetlink are given here. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "can.h"
#include "sysfs.h"

enum { NETLINK_ROUTE = 0, RTM_NEWLINK = 16, NLM_F_REQUEST = 1, NLM_F_ACK = 4 };
enum { IFLA_LINKINFO = 18, IFLA_INFO_KIND = 1, IFLA_INFO_DATA = 2 };
enum { IFLA_CAN_BITTIMING = 1, IFLA_CAN_RESTART_MS = 6 };
enum { RESTART_MS = 100 }; /* after bus-off, which a driver enclave leaves by its own restart */

struct header {
    uint32_t bytes;
    uint16_t type, flags;
    uint32_t sequence, port;
};

struct attribute {
    uint16_t bytes, type;
};

struct request {
    struct header header;
    uint32_t family;
    int32_t index;
    uint32_t flags, changed_flags;
    struct attribute link, kind;
    char kind_name[4];
    struct attribute data, timing;
    uint32_t bitrate, calculated[7];
    struct attribute restart;
    uint32_t restart_ms;
};

#define BYTES_FROM(field) (sizeof(struct request) - offsetof(struct request, field))

static uint32_t bitrate_of(const struct bh_driver_settings *settings)
{
    unsigned long bitrate = 0;
    errno = 0;
    for (int index = 0; index < BH_DRIVER_PRESETS && settings->presets[index].field[0]; index++) {
        const struct bh_preset *preset = &settings->presets[index];
        char *end;
        if (strcmp(preset->field, "bitrate") != 0)
            give_up("cannot set %s: a CAN device has only a bitrate", preset->field);
        bitrate = strtoul(preset->text, &end, 10);
        if (*end || bitrate > UINT32_MAX)
            give_up("the bitrate %s is not a number of bits a second", preset->text);
    }
    if (!bitrate)
        give_up("a CAN device needs a bitrate in `set`");
    return (uint32_t)bitrate;
}

/* Linux numbers its interfaces as they come, so its can0 may be the rules' can1. */
static int interface_of(const char *card)
{
    char pattern[PATH_MAX], index[16];
    glob_t found;
    snprintf(pattern, sizeof pattern, "/sys/devices/%s/pci*/*/net/*/ifindex", card);
    bool exists = glob(pattern, 0, NULL, &found) == 0;
    errno = 0;
    if (!exists || !sysfs_read(index, sizeof index, "%s", found.gl_pathv[0]))
        give_up("no module has a driver for %s", card);
    globfree(&found);
    return (int)strtol(index, NULL, 10);
}

int can_link_up(const struct bh_driver_settings *settings)
{
    struct request request = {
        .header = {.bytes = sizeof request,
                   .type = RTM_NEWLINK,
                   .flags = NLM_F_REQUEST | NLM_F_ACK},
        .index = interface_of(settings->device),
        .flags = IFF_UP,
        .changed_flags = IFF_UP,
        .link = {BYTES_FROM(link), IFLA_LINKINFO},
        .kind = {BYTES_FROM(kind) - BYTES_FROM(data), IFLA_INFO_KIND},
        .kind_name = "can",
        .data = {BYTES_FROM(data), IFLA_INFO_DATA},
        .timing = {BYTES_FROM(timing) - BYTES_FROM(restart), IFLA_CAN_BITTIMING},
        .bitrate = bitrate_of(settings),
        .restart = {BYTES_FROM(restart), IFLA_CAN_RESTART_MS},
        .restart_ms = RESTART_MS,
    };
    struct {
        struct header header;
        int32_t error;
    } answer;
    int route = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (route < 0 || write(route, &request, sizeof request) < 0 ||
        read(route, &answer, sizeof answer) != sizeof answer)
        give_up("cannot ask Linux to bring %s up", settings->device);
    close(route);
    errno = -answer.error;
    if (errno)
        give_up("%s cannot run at %u bit/s", settings->device, request.bitrate);
    return request.index;
}
