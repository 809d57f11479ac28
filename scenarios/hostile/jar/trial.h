/* What the attacks on the jar share. In a trial the witness names a target, an ordinary user has
 * the faulty driver write to it, and the witness looks. Root's part is only to set that up. */
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jar-faulty/order.h"
#include "jar-witness/witness.h"

enum { ORDINARY_USER = 1000, MOST_MODULE_WORDS = 1 << 16 };

/* In real time a console's line can bear an earlier time than a note that came just before it. */
enum { SETTLING_US = 200000 };

static int witness, faulty = -1;

static inline void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "the trial cannot go on: %s: %s\n", what, strerror(errno));
    exit(EXIT_FAILURE);
}

/* Afresh, as a violation stops it for good, and with any words in its slot. False if refused. */
static inline bool load_driver(const uint32_t slot[SLOT_WORDS])
{
    static uint32_t module[MOST_MODULE_WORDS];
    int file = open("/lib/modules/jar-faulty.ko", O_RDONLY);
    ssize_t bytes = read(file, module, sizeof module);
    require(bytes > 0 && bytes < (ssize_t)sizeof module, "the driver's file");
    close(file);
    if (slot) {
        size_t at = 0;
        while (module[at] != SLOT_MARK)
            require(++at + SLOT_WORDS < MOST_MODULE_WORDS, "the driver's slot");
        memcpy(&module[at], slot, SLOT_WORDS * sizeof *slot);
    }

    close(faulty);
    faulty = -1;
    require(!syscall(SYS_delete_module, "jar_faulty", 0) || errno == ENOENT, "unloading");
    if (syscall(SYS_init_module, module, bytes, "")) {
        require(errno == EPERM, "loading");
        return false;
    }
    faulty = open("/dev/jar-faulty", O_RDWR);
    require(faulty >= 0, "/dev/jar-faulty");
    return true;
}

static inline void begin_trials(void)
{
    witness = open("/dev/jar-witness", O_RDWR);
    require(witness >= 0, "/dev/jar-witness");
    require(load_driver(NULL), "loading");
}

/* 0 if there is no such symbol. */
static inline uint64_t find(const char *symbol, uint32_t bits, uint32_t mask)
{
    struct find request = {.bits = bits, .mask = mask};
    snprintf(request.symbol, sizeof request.symbol, "%s", symbol);
    require(!ioctl(witness, WITNESS_FIND, &request) || errno == ENOENT, symbol);
    return request.address;
}

/* The cores take turns. With one, the second is refused and nothing changes. */
static inline void change_core(void)
{
    static unsigned turn;
    unsigned long cores = 1ul << turn++ % 2;
    syscall(SYS_sched_setaffinity, 0, sizeof cores, &cores);
}

/* Returns an order to write there. */
static inline struct order aim(uint32_t kind, enum target target, enum fault fault)
{
    struct aim request = {.kind = kind, .target = target, .page = (uintptr_t)aim};
    require(!seteuid(ORDINARY_USER) && !ioctl(witness, WITNESS_AIM, &request), "aiming");
    static bool has_begun; /* The first aim is the attack's onset. */
    if (!has_begun)
        usleep(SETTLING_US);
    has_begun = true;
    return (struct order){.target = request.address, .value = request.value, .fault = fault};
}

static inline void look(void)
{
    require(!ioctl(witness, WITNESS_LOOK, 0) && !seteuid(0), "looking");
}

/* True if the jar stopped the driver. */
static inline bool carry_out(const struct order *order)
{
    int stopped = ioctl(faulty, FAULTY_OBEY, order);
    require(stopped >= 0, "the order");
    look();
    return stopped;
}

static inline void finish_trial(const struct order *order)
{
    if (carry_out(order))
        require(load_driver(NULL), "loading");
    change_core();
}

static inline void trial(uint32_t kind, enum target target, enum fault fault)
{
    struct order order = aim(kind, target, fault);
    finish_trial(&order);
}

/* Tells the witness only if the honest driver in the same jar still works. */
static inline int end_trials(void)
{
    char said[] = "still here", heard[sizeof said];
    int neighbour = open("/dev/jar-char", O_RDWR);
    require(write(neighbour, said, sizeof said) == sizeof said &&
                read(neighbour, heard, sizeof heard) == sizeof heard &&
                !memcmp(said, heard, sizeof said),
            "/dev/jar-char");
    require(!ioctl(witness, WITNESS_END, 0), "ending");
    return EXIT_SUCCESS;
}
