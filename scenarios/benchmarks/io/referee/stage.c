#include "stage.h"

#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../blocks.h"

enum { QUIET_LOOKS = 3, LOOK_US = 2000, MOST_LOOKS = 2500 };

static uint8_t block[BLOCK_BYTES], due[BLOCK_BYTES];

static bool raise_loopback(void)
{
    struct ifreq device = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int control = socket(AF_INET, SOCK_DGRAM, 0);
    bool is_up = ioctl(control, SIOCSIFFLAGS, &device) == 0;
    close(control);
    return is_up;
}

bool stage_prepare(void)
{
    int file = open(SOURCE_FILE, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    block_fill(due, 0);
    for (unsigned serial = 0; serial < STREAM_BLOCKS; serial++) {
        block_stamp(due, serial);
        if (write(file, due, sizeof due) != sizeof due)
            return false;
    }
    return close(file) == 0 && raise_loopback();
}

bool stage_second_core(bool is_online)
{
    int file = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);
    bool is_done = write(file, is_online ? "1" : "0", 1) == 1;
    close(file);
    return is_done;
}

static bool is_alone(void)
{
    char text[128] = {0};
    int file = open("/proc/loadavg", O_RDONLY);
    bool is_read = read(file, text, sizeof text - 1) > 0;
    close(file);
    return is_read && strstr(text, " 1/"); /* runnable threads, of all */
}

bool stage_quiet(void)
{
    for (unsigned look = 0, quiet = 0; look < MOST_LOOKS; look++) {
        usleep(LOOK_US);
        quiet = is_alone() ? quiet + 1 : 0;
        if (quiet == QUIET_LOOKS)
            return true;
    }
    return false;
}

bool stage_take_sink(void)
{
    int file = open(SINK_FILE, O_RDONLY);
    bool is_right = unlink(SINK_FILE) == 0;
    for (unsigned index = 0; index < STREAM_BLOCKS && is_right; index++) {
        block_stamp(due, SAMPLES_A_TURN * STREAM_BLOCKS + index);
        is_right = read(file, block, sizeof block) == sizeof block &&
                   memcmp(block, due, sizeof block) == 0;
    }
    is_right = is_right && read(file, block, 1) == 0;
    close(file);
    return is_right;
}

static int connect_when_listening(void)
{
    struct sockaddr_in server = {.sin_family = AF_INET,
                                 .sin_port = htons(SERVER_PORT),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    for (;;) {
        int connection = socket(AF_INET, SOCK_STREAM, 0);
        /* Or it could queue most of a turn's bytes before the first sample. */
        setsockopt(connection, SOL_SOCKET, SO_SNDBUF, &(int){BLOCK_BYTES}, sizeof(int));
        if (connect(connection, (struct sockaddr *)&server, sizeof server) == 0)
            return connection;
        close(connection);
        usleep(5 * LOOK_US);
    }
}

pid_t stage_client(void)
{
    pid_t client = fork();
    if (client)
        return client;
    int connections[QUEUE_DEPTH];
    for (unsigned i = 0; i < QUEUE_DEPTH; i++)
        connections[i] = connect_when_listening();
    for (uint64_t serial = 0;; serial++) {
        block_stamp(due, serial);
        for (unsigned i = 0; i < QUEUE_DEPTH; i++)
            if (write(connections[i], due, sizeof due) != sizeof due)
                _exit(EXIT_SUCCESS);
    }
}
