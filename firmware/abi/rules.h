/* The rules table: what the host compiled from the rules file, stored behind the kernel.
 *
 * Headers in abi/ are also read by the harness (bulkhead.abi), so they hold only enums and
 * structs of fixed-width fields. */
#pragma once
#include <stdint.h>

enum {
    BH_RULES_MAGIC = 0x4c524842, /* "BHRL" */
    BH_RULES_VERSION = 1,
    BH_PAGE_BYTES = 4096,
    BH_NAME_BYTES = 32, /* the terminating zero included */
    BH_KEY_BYTES = 32,
    BH_SEED_BYTES = 32,
    BH_MAX_CORES = 4,
    BH_MAX_PARTITIONS = 8,
    BH_MAX_PROGRAMS = 64,
    BH_MAX_TOPICS = 64,
    BH_MAX_PATTERNS = 8, /* among the topics */
    BH_MAX_OPEN = 64,    /* of one pattern's topics, by one partition */
    BH_MAX_DEVICES = 6,
    BH_LINUX_PARTS = 3,
    BH_MAX_PARTITION_ENCLAVES = 32, /* alive at once in one partition */
    BH_MAX_PARTITION_THREADS = 64,  /* of all those enclaves together */
    BH_MAX_THREADS = 32,            /* of one enclave */
    BH_PRIORITIES = 32,             /* of threads within a partition, 0 the lowest */
    BH_MAX_PORTALS = 64,            /* one for each instance that may borrow from Linux */
    BH_MAX_PORTAL_PAGES = 4096,
    BH_MAX_CHANNELS = 4,
    BH_MAX_MESSAGE_BYTES = 4096,
    BH_DEVICE_QUEUE_PAGES = 2, /* one each way, out of the owner's quota */
};

enum bh_partition_flag {
    BH_PARTITION_MAY_SHUTDOWN = 1,
    BH_PARTITION_TAKES_IDLE = 2, /* also runs, beyond its budget, when nothing else wants to */
    BH_PARTITION_HAS_DMA = 4,    /* Linux alone: the board gives it a DMA master */
};

/* The right to send on a device that several partitions use. */
struct bh_device_share {
    uint32_t bytes_per_s; /* 0: none */
    uint32_t burst_bytes; /* at least BH_DEVICE_STEP_BYTES */
};

/* Partitions are listed by falling priority, and a partition's index is its identity. */
struct bh_partition_rule {
    char name[BH_NAME_BYTES];
    uint8_t key[BH_KEY_BYTES];
    uint32_t budget_us;
    uint32_t period_us;
    uint32_t quota_pages; /* of secure RAM */
    uint32_t flags;
    uint32_t devices;      /* a bit for each device of the platform */
    uint32_t cores;        /* a bit for each core on which it has that budget */
    uint32_t fenced_pages; /* a further quota, of fenced RAM, for the data that enclaves map */
    struct bh_device_share shares[BH_MAX_DEVICES];
};

enum { BH_STARTER_BOOT = 256 }; /* beside a bit for each partition */

/* An enclave, or a Linux process that only lends its name to the trace. */
struct bh_program_rule {
    char name[BH_NAME_BYTES];
    uint32_t partition;
    uint32_t priority;
    uint32_t period_us; /* 0: not periodic */
    uint32_t deadline_us;
    uint32_t starters;
    uint32_t instances;
    uint32_t restarts; /* how often the kernel starts it again after it has failed */
    uint32_t core;
    uint32_t image_offset; /* of its stored image, from the start of this table */
    uint32_t image_bytes;  /* 0: none is stored */
    uint32_t threads;      /* that each instance may have at once */
    uint32_t shared_pages; /* that Linux may lend to each instance; 0: it has no portal */
};

struct bh_publisher_rule {
    uint32_t interval_us; /* between messages at the permitted rate; 0: may not publish */
    uint32_t burst;       /* messages that may come at once */
    uint32_t slots;       /* of the partition's own ring */
    uint32_t spares;
};

enum bh_topic_flag {
    BH_TOPIC_TIMED = 1, /* subscribers report each message's latency to the trace */
    BH_TOPIC_PATTERN =
        2, /* the rule is for topics made at run time, and its name is their prefix */
};

struct bh_topic_rule {
    char name[BH_NAME_BYTES];
    uint32_t message_bytes;
    uint32_t subscribers; /* a bit for each partition */
    uint32_t slots;       /* of the ring between partitions; 0: no message crosses */
    uint32_t payer;       /* the partition whose quota holds that ring */
    uint32_t flags;
    struct bh_publisher_rule publishers[BH_MAX_PARTITIONS];
    /* Of a pattern's topics, how many each partition may have open at once. For each of those it
     * pays for a ring between partitions as well as for its own, and `payer` is unused. */
    uint32_t most_open[BH_MAX_PARTITIONS];
};

/* A pristine copy of something that Linux boots from: its kernel, device tree or files. */
struct bh_linux_part {
    uint64_t address; /* in Linux's memory; it starts a page */
    uint32_t offset;  /* from the start of this table */
    uint32_t bytes;
};

/* abi/tenant.h */
struct bh_tenancy_rule {
    uint32_t count;         /* at once; 0: there are no tenants, and the rest is zero */
    uint32_t program;       /* the zygote, which has an instance more than that */
    uint32_t budget_us;     /* of each, in each of the partition's periods */
    uint32_t quota_pages;   /* of each, in secure RAM */
    uint32_t donated_pages; /* to each, at most */
    uint32_t window_pages;
    uint32_t lease_us; /* after which another may take the partition's device from one */
    uint8_t device_key[BH_KEY_BYTES];
};

/* abi/channel.h. Both are programs, and the key of the enclave's partition signs the client too. */
struct bh_channel_rule {
    uint32_t client;  /* of Linux's partition, which alone may start it. It has no stored image */
    uint32_t enclave; /* of one instance. Its `shared_pages` are the channel's */
};

enum bh_policy { BH_POLICY_FIXED_PRIORITY, BH_POLICY_EDF };

struct bh_rules {
    uint32_t magic;
    uint32_t version;
    uint32_t partition_count;
    uint32_t program_count;
    uint32_t topic_count;
    uint32_t linux_partition;
    uint32_t policy;
    uint32_t core_count;
    uint32_t loader_offset; /* of the loader's flat binary, from the start of this table */
    uint32_t loader_bytes;
    uint32_t linux_restarts;
    struct bh_linux_part linux_parts[BH_LINUX_PARTS];
    struct bh_tenancy_rule tenancy;
    uint32_t has_jar; /* abi/jar.h */
    uint32_t channel_count;
    struct bh_channel_rule channels[BH_MAX_CHANNELS];
    char device_names[BH_MAX_DEVICES][BH_NAME_BYTES];
    struct bh_partition_rule partitions[BH_MAX_PARTITIONS];
    struct bh_program_rule programs[BH_MAX_PROGRAMS];
    struct bh_topic_rule topics[BH_MAX_TOPICS];
};
