/* Linux's network: SLIP on the `aux` line, for as long as this process holds it open. */
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bulkhead.h"
#include "drone/station.h"

enum { MTU_BYTES = 1500, LINE_DISCIPLINE_SLIP = 1 };

/* A user's own kernel may have the driver built in, and refuse Debian's. */
static void offer_module(const char *path)
{
    int file = open(path, O_RDONLY);
    if (file >= 0) {
        syscall(SYS_finit_module, file, "", 0);
        close(file);
    }
}

static bool configure(const char *name, int request, struct ifreq change)
{
    int handle = socket(AF_INET, SOCK_DGRAM, 0);
    if (handle < 0)
        return false;
    strlcpy(change.ifr_name, name, sizeof change.ifr_name);
    bool done = ioctl(handle, request, &change) == 0;
    close(handle);
    return done;
}

static struct ifreq with_address(uint32_t address)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr = {htonl(address)}};
    struct ifreq change = {0};
    memcpy(&change.ifr_addr, &place, sizeof place);
    return change;
}

int main(void)
{
    offer_module("/lib/modules/slhc.ko");
    offer_module("/lib/modules/slip.ko");
    /* The driver compresses headers unless it is told not to, and the station does not. */
    const int discipline = LINE_DISCIPLINE_SLIP, plain = 0;
    const struct ifreq up = {.ifr_flags = IFF_UP};
    int line = open("/dev/serial/aux", O_RDWR | O_NOCTTY);
    if (line < 0 || ioctl(line, TIOCSETD, &discipline) < 0 ||
        ioctl(line, SIOCSIFENCAP, &plain) < 0 ||
        !configure("sl0", SIOCSIFMTU, (struct ifreq){.ifr_mtu = MTU_BYTES}) ||
        !configure("sl0", SIOCSIFADDR, with_address(STATION_DRONE_ADDRESS)) ||
        !configure("sl0", SIOCSIFDSTADDR, with_address(STATION_ADDRESS)) ||
        !configure("sl0", SIOCSIFNETMASK, with_address(STATION_NETMASK)) ||
        !configure("sl0", SIOCSIFFLAGS, up) || !configure("lo", SIOCSIFFLAGS, up)) {
        perror("ground-network: cannot run SLIP on aux");
        return 1;
    }
    for (;;)
        pause();
}
