/* How root on Linux reaches the faulty driver: through the files of its twin, as any user would. */
#pragma once
#include <bulkhead.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/driver.h"
#include "faulty/faulty.h"

#define PATIENCE_NS (10 * BH_SECOND)
#define RETRY_NS (100 * BH_MS)

_Noreturn static inline void give_up(const char *what)
{
    fprintf(stderr, "the attack cannot find %s\n", what);
    exit(1);
}

/* In flight an attack can begin as Linux has just booted, before the twin shows its files. */
static inline int open_field(const char *name, int flags)
{
    char pattern[2 * BH_FIELD_NAME_BYTES];
    snprintf(pattern, sizeof pattern, "/sys/class/bulkhead-twin/faulty/iio:device*/%s", name);
    glob_t found;
    for (uint64_t deadline_ns = bh_now_ns() + PATIENCE_NS; glob(pattern, 0, NULL, &found);) {
        if (bh_now_ns() > deadline_ns)
            give_up(pattern);
        bh_sleep_until(bh_now_ns() + RETRY_NS);
    }
    int file = open(found.gl_pathv[0], flags);
    if (file < 0)
        give_up(pattern);
    globfree(&found);
    return file;
}

/* Both wait for the driver's answer, or the twin's timeout, and leave the outcome to the judge. */
static inline void write_field(const char *name, const void *data, size_t bytes)
{
    int file = open_field(name, O_WRONLY);
    if (write(file, data, bytes) < 0)
        perror(name);
    close(file);
}

static inline void read_field(const char *name)
{
    char text[BH_FIELD_TEXT_BYTES];
    int file = open_field(name, O_RDONLY);
    ssize_t bytes = read(file, text, sizeof text);
    if (bytes < 0)
        perror(name);
    else
        printf("%s: %.*s", name, (int)bytes, text);
    close(file);
}

/* Sleeps until the driver's next sample, which after a crash comes once it has been restarted. */
static inline void await_driver(void)
{
    struct bh_topic shared;
    if (bh_subscribe(&shared, "faulty-shared") < 0)
        give_up("the driver's samples");
    bh_wait((struct bh_source *[]){&shared.source}, 1, BH_NEVER);
    bh_topic_close(&shared);
}

/* Of one that attack.toml lists under `payload.symbols`. */
static inline uint64_t address_of(const char *symbol)
{
    char path[2 * BH_FIELD_NAME_BYTES], text[BH_NAME_BYTES];
    snprintf(path, sizeof path, "/etc/bulkhead/symbols/%s", symbol);
    FILE *file = fopen(path, "r");
    if (!file || !fgets(text, sizeof text, file))
        give_up(path);
    fclose(file);
    return strtoull(text, NULL, 16);
}
