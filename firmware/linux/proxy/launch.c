/* The two ways in which a portal gets its proxy. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "abi/image.h"
#include "proxy.h"

#define DEVICE "/dev/bulkhead-portal"

enum { OPENING_MS = 10000, FIRST_RETRY_US = 2000, LAST_RETRY_US = 512000 };

static int complain(const char *subject, const char *cause, int status)
{
    fprintf(stderr, "bulkhead-proxy: %s: %s\n", subject, cause);
    return status;
}

/* A portal that is dropped is opened again by its enclave, so a failed fork loses nothing. */
int serve_all(void)
{
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    for (;;) {
        struct bulkhead_claim claim = {0};
        int portal = open(DEVICE, O_RDWR | O_CLOEXEC);
        if (portal < 0 || ioctl(portal, BULKHEAD_PORTAL_CLAIM, &claim) < 0)
            return complain(DEVICE, strerror(errno), 1);
        pid_t pid = fork();
        if (pid == 0) {
            sigaction(SIGCHLD, &before, NULL);
            setsid();
            session_serve(portal, &claim, (char *[]){claim.program, NULL}, false);
        }
        if (pid < 0) {
            complain(claim.program, strerror(errno), 1);
            sleep(1);
        }
        close(portal);
    }
}

/* The instance before may have closed its portal, and not yet have been taken apart. */
static int start_patiently(const char *path)
{
    int status = start_image_file(path);
    for (unsigned wait_us = FIRST_RETRY_US;
         wait_us <= LAST_RETRY_US && (status == BH_E_LIMIT || status == BH_E_QUOTA); wait_us *= 4) {
        usleep(wait_us);
        status = start_image_file(path);
    }
    return status;
}

int run_image(char *const words[])
{
    const char *path = words[0];
    struct bh_image_header header;
    int image = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t bytes = image < 0 ? -1 : pread(image, &header, sizeof header, 0);
    if (bytes < 0)
        return complain(path, strerror(errno),
                        errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_STARTED);
    close(image);
    if (bytes != sizeof header || header.magic != BH_IMAGE_MAGIC || !header.name[0])
        return complain(path, bh_status_text(BH_E_FORMAT), STATUS_NOT_STARTED);

    struct bulkhead_claim claim = {.timeout_ms = OPENING_MS};
    memcpy(claim.program, header.name, BH_NAME_BYTES - 1);
    int portal = open(DEVICE, O_RDWR | O_CLOEXEC);
    if (portal < 0 || ioctl(portal, BULKHEAD_PORTAL_RESERVE, &claim) < 0)
        return complain(DEVICE, strerror(errno), STATUS_PROXY_FAILED);
    int status = start_patiently(path);
    if (status < 0)
        return complain(path, bh_status_text(status), STATUS_NOT_STARTED);
    if (ioctl(portal, BULKHEAD_PORTAL_CLAIM, &claim) < 0)
        return complain(claim.program,
                        errno == ETIMEDOUT ? "it has not asked for a proxy in 10 s: it has ended, "
                                             "or its rules lack `shared`"
                                           : strerror(errno),
                        STATUS_PROXY_FAILED);
    session_serve(portal, &claim, words, true);
}
