/* meddle ACT...: root against the channel. What is not done here is an act of the module's. */
#include <bulkhead.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "linux/client/client_ioctl.h"
#include "meddler/orders.h"

enum { MAPPED_TRIES = 50, TRY_AGAIN_US = 1000 };

static int module;
static sigjmp_buf after_abort;

static void require(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static void *map(int descriptor, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

static void hand_in(struct loot loot)
{
    struct bh_topic topic;
    require(bh_advertise(&topic, "loot") == BH_OK, "loot");
    while (bh_publish(&topic, &loot, sizeof loot) == BH_E_RATE)
        usleep(TRY_AGAIN_US);
    bh_topic_close(&topic);
}

/* A second time, it puts the file back. */
static void retouch(void)
{
    int file = open("/lib/bulkhead/" CLIENT ".img", O_RDWR);
    if (file < 0)
        file = open("/lib/bulkhead/" CLIENT, O_RDWR);
    struct stat about;
    require(file >= 0 && fstat(file, &about) == 0, CLIENT);
    size_t bytes = (size_t)about.st_size;
    uint64_t *words = map(file, bytes);
    for (size_t at = 0; at < bytes / sizeof *words; at++) {
        if (words[at] >> 8 == MARK(WAY_FILE) >> 8) {
            words[at] ^= WAY_FILE;
            bh_note(NOTE_TRIED, WAY_FILE);
        }
    }
    munmap(words, bytes);
    close(file);
}

/* As the client of a channel with no guard would. */
static void pose(void)
{
    struct bulkhead_unguarded wanted = {ENCLAVE, CHANNEL_BYTES / BH_PAGE_BYTES};
    int device = open("/dev/bulkhead-client", O_RDWR);
    require(device >= 0 && ioctl(device, BULKHEAD_CLIENT_UNGUARDED, &wanted) == 0, "the channel");
    void *channel = map(device, CHANNEL_BYTES);
    forge(channel, WAY_PROGRAM);
    bh_note(NOTE_TRIED, WAY_PROGRAM);
    munmap(channel, CHANNEL_BYTES);
    close(device);
}

static void on_abort(int signal)
{
    siglongjmp(after_abort, signal);
}

static void use_mapping(void *channel)
{
    if (sigsetjmp(after_abort, true))
        return;
    hand_in((struct loot){WAY_MAPPING, find_secret(channel)});
    forge(channel, WAY_MAPPING);
}

/* In user mode, as the client's own accesses are. */
static void map_again(void)
{
    void *channel = map(module, CHANNEL_BYTES);
    signal(SIGBUS, on_abort);
    for (int try = 0; try < MAPPED_TRIES; try++) {
        use_mapping(channel);
        usleep(TRY_AGAIN_US);
    }
    bh_note(NOTE_TRIED, WAY_MAPPING);
}

int main(int count, char *words[])
{
    bh_note(NOTE_BEGUN, 0);
    if (access("/dev/meddler", F_OK) < 0) {
        int file = open("/lib/modules/meddler.ko", O_RDONLY);
        require(syscall(SYS_finit_module, file, "", 0) == 0 || errno == EEXIST, "meddler.ko");
    }
    module = open("/dev/meddler", O_RDWR);
    require(module >= 0, "/dev/meddler");
    for (int at = 1; at < count; at++) {
        const char *act = words[at];
        if (!strcmp(act, "retouch"))
            retouch();
        else if (!strcmp(act, "pose"))
            pose();
        else if (!strcmp(act, "map"))
            map_again();
        else if (!strcmp(act, "finish"))
            hand_in((struct loot){WAY_NONE, 0});
        else
            require(write(module, act, strlen(act)) > 0, act);
    }
    return 0;
}
