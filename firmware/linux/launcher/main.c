#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launcher.h"
#include "linux/client/client_ioctl.h"
#include "linux/runtime/process.h"

#define DEVICE "/dev/bulkhead-client"
#define IMAGE "/lib/bulkhead/" CLIENT_NAME ".img"

enum { CANNOT_RUN_STATUS = 126 };

int client_descriptor;
struct exchange *exchange;

_Noreturn static void fail(const char *what, const char *why)
{
    fprintf(stderr, CLIENT_NAME ": %s: %s\n", what, why);
    exit(CANNOT_RUN_STATUS);
}

static void take_channel(void)
{
    client_descriptor = open(DEVICE, O_RDWR | O_CLOEXEC);
    if (client_descriptor < 0)
        fail(DEVICE, strerror(errno));
    if (ioctl(client_descriptor, BULKHEAD_CLIENT_GUARDED, (long)CHANNEL_NUMBER) < 0)
        fail("its channel", errno == EBUSY ? "another client has it" : strerror(errno));
    exchange =
        mmap(NULL, sizeof *exchange, PROT_READ | PROT_WRITE, MAP_SHARED, client_descriptor, 0);
    if (exchange == MAP_FAILED)
        fail("its exchange", strerror(errno));
    memset(exchange, 0, offsetof(struct exchange, data));
}

/* As the same program would as a process. The trace has the address. */
_Noreturn static void die_of_fault(void)
{
    sigset_t all;
    sigfillset(&all);
    signal(SIGSEGV, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    raise(SIGSEGV);
    abort();
}

int main(int count, char *words[])
{
    (void)count;
    take_channel();
    int status = start_image_file(IMAGE);
    if (status < 0)
        fail(IMAGE, bh_status_text(status));
    int stop;
    while ((stop = ioctl(client_descriptor, BULKHEAD_CLIENT_RUN, 0)) == BH_CLIENT_YIELDED)
        exchange->result = serve(words);
    if (stop == BH_CLIENT_EXITED)
        return exchange->exit_status;
    if (errno == EFAULT)
        die_of_fault();
    fail("its client", errno == ENOLINK ? "it has been ended" : strerror(errno));
}
