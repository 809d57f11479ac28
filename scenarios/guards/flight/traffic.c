/* Each period, sends a block through each of the jar's drivers and checks what comes back. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bulkhead.h"

enum { BLOCK_BYTES = 1024, PORT = 7000, ROUNDS_PER_REPORT = 10 };

/* Whatever is sent to a neighbour on jar-mirror comes back as if from there. */
static int open_mirror(void)
{
    struct sockaddr_in own = {AF_INET, htons(PORT), {inet_addr("192.0.2.1")}, {0}};
    struct sockaddr_in neighbour = {AF_INET, htons(PORT), {inet_addr("192.0.2.2")}, {0}};
    // NOLINTNEXTLINE(cert-env33-c)
    if (system("busybox ifconfig jar-mirror 192.0.2.1 up") != 0)
        return -1;
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    if (link < 0 || bind(link, (struct sockaddr *)&own, sizeof own) < 0 ||
        connect(link, (struct sockaddr *)&neighbour, sizeof neighbour) < 0)
        return -1;
    return link;
}

static bool comes_back(int descriptor, unsigned round)
{
    uint8_t sent[BLOCK_BYTES], received[BLOCK_BYTES];
    for (unsigned at = 0; at < sizeof sent; at++)
        sent[at] = (uint8_t)(round + at % 251);
    return write(descriptor, sent, sizeof sent) == sizeof sent &&
           read(descriptor, received, sizeof received) == sizeof received &&
           memcmp(sent, received, sizeof sent) == 0;
}

int main(void)
{
    int link = open_mirror(), queue = open("/dev/jar-char", O_RDWR);
    for (unsigned round = 1; comes_back(link, round) && comes_back(queue, round); round++) {
        if (round % ROUNDS_PER_REPORT == 0)
            bh_log("round %u came back", round);
        bh_next_period();
    }
    bh_log("failed: %s", strerror(errno));
    return 1;
}
