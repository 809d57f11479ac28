#include "arguments.h"

enum { NEAR_PAGES = 4, WORDS = 6, WORDS_OFFSET = 512, TOPIC_FAMILY_BITS = 4 };

static uint64_t near_page(const struct task *task, unsigned page)
{
    return (task == linux_task ? linux_page(0) : SCRATCH) + page * PAGE_BYTES;
}

uint64_t word_address(const struct task *task, unsigned value)
{
    return near_page(task, 0) + WORDS_OFFSET + value % WORDS * sizeof(uint32_t);
}

/* Into the task's first page, if that is still there to write. */
static uint64_t stage(struct task *task, unsigned place, const void *data, size_t bytes)
{
    uint64_t address = near_page(task, 0) + place * PAGE_BYTES / CHOSEN_ARGUMENTS;
    task_write(task, (user_addr){address}, data, bytes);
    return address;
}

uint64_t staged_name(struct task *task, unsigned place, const char *text)
{
    return stage(task, place, text, BH_NAME_BYTES);
}

static const char *known_name(unsigned value)
{
    unsigned index = value / 4;
    switch (value % 4) {
    case 0:
        return table->topics[index % ALL_TOPICS].name;
    case 1:
        return table->programs[index % ALL_PROGRAMS].name;
    case 2:
        return table->partitions[index % PARTITIONS].name;
    default:
        return rules->device_names[index % BH_MAX_DEVICES];
    }
}

/* A few for each topic, which part from it and from each other at early and at late digits. */
uint64_t staged_variant(struct task *task, unsigned place, uint8_t value)
{
    struct name name;
    memcpy(&name, table->topics[(value >> TOPIC_FAMILY_BITS) % ALL_TOPICS].name, sizeof name);
    size_t end = strlen(name.text);
    name.text[end] = "abqx"[value % 4];
    name.text[value & 4 ? end + 1 : BH_NAME_BYTES - 1] = value & 8 ? '1' : 0;
    return staged_name(task, place, name.text);
}

uint64_t staged_grant(struct task *task, unsigned place, uint8_t value)
{
    static const uint64_t budgets_ticks[] = {BH_LEAST_GRANT_US, MS / 2, MS, 2 * MS};
    static const uint32_t pages[] = {0, 6, 9, 10, 14, 28, 44, UINT32_MAX};
    struct bh_grant terms = {budgets_ticks[value % 4], pages[value / 4 % 8], value / 64};
    return stage(task, place, &terms, sizeof terms);
}

uint64_t staged_request(struct task *task, unsigned place, uint8_t value)
{
    struct bh_thread_request request = {
        .words = word_address(task, value / 16),
        .starter_words = value & 128 ? 0 : word_address(task, value / 32),
        .priority = value % 4 * 2 + BH_INHERIT,
        .core = value / 4 % 4 + BH_INHERIT,
    };
    return stage(task, place, &request, sizeof request);
}

uint64_t staged_donation(struct task *task, unsigned place, uint8_t value)
{
    static const int8_t shifts[] = {0, 0, 0, 0, -1, 1, -MOST_DONATED / 2, MOST_DONATED - 2};
    static const uint8_t sizes[] = {MOST_DONATED,    MOST_DONATED, 3, DATA_PAGES, 1, 0, 8,
                                    MOST_DONATED + 1};
    struct bh_tenant_request request = {
        .key = {(value + value / 128) % 4},
        .address = window_page(value % 4 * MOST_DONATED + shifts[value / 4 % 8]),
        .pages = sizes[value / 32],
    };
    return stage(task, place, &request, sizeof request);
}

/* Only an admission has a second name, and chance alone would seldom match it. */
uint64_t staged_any_name(struct task *task, unsigned place, uint8_t value)
{
    return staged_name(task, place,
                       place == 1 ? table->partitions[value % PARTITIONS].name : known_name(value));
}

/* Mostly the latest, and else the one before. */
uint64_t staged_ticket(uint8_t value)
{
    unsigned portals = PORTALS + table->tenancy.count;
    return latest_ticket(value % portals) - (value >= 224 ? BH_MAX_PORTALS : 0);
}

/* At the start of each table, and about the end of the first. */
uint64_t portal_address(uint8_t value)
{
    return PORTAL_START + (value % 3 * (BH_PORTAL_TABLE_PAGES - 1) + value / 4 % 4) * PAGE_BYTES;
}

enum kind {
    TINY,
    PAGE,
    NAME,
    VARIANT,
    NIBBLE,
    BYTE,
    OFFSET,
    EXTENT,
    GRANT,
    REQUEST,
    WORD,
    PAGE_END,
    POWER,
    TICKET,
    IN_PORTAL,
    DONATION,
    IN_ZYGOTE,
    SOON,
    KINDS,
};

/* No bare value is an address of the host's, which would make an input depend on its layout. */
uint64_t argument_value(struct task *task, unsigned place, struct argument argument)
{
    static const uint8_t likelier[] = {TINY, TINY, TINY, TINY, TINY, TINY,
                                       PAGE, PAGE, PAGE, NAME, NAME};
    unsigned kind = argument.kind % (KINDS + sizeof likelier);
    uint8_t value = argument.value;
    switch (kind < KINDS ? kind : likelier[kind - KINDS]) {
    case TINY:
        return value % 4;
    case PAGE:
        return near_page(task, value % NEAR_PAGES);
    case NAME:
        return staged_any_name(task, place, value);
    case VARIANT:
        return staged_variant(task, place, value);
    case NIBBLE:
        return value % 16;
    case BYTE:
        return value;
    case OFFSET:
        return value % NEAR_PAGES * PAGE_BYTES;
    case EXTENT: {
        struct bh_extent extent = {linux_page(value / 4 + 1), value % 4};
        return stage(task, place, &extent, sizeof extent);
    }
    case GRANT:
        return staged_grant(task, place, value);
    case REQUEST:
        return staged_request(task, place, value);
    case WORD:
        return word_address(task, value);
    case PAGE_END: /* of the first page, and of the last that Linux has */
        return near_page(task, value % 2 ? LINUX_PAGES : 1) - value / 2;
    case POWER: /* 2^n, one less, and their negatives */
        return (BIT(value % 64) - value / 64 % 2) * (value / 128 ? UINT64_MAX : 1);
    case TICKET:
        return staged_ticket(value);
    case IN_PORTAL: /* or about a card's page, which calls must pass over in the same way */
        return value < 128 ? portal_address(value)
                           : CARD_START + value % 2 * PAGE_BYTES - value / 2 % 2;
    case DONATION:
        return staged_donation(task, place, value);
    case IN_ZYGOTE:
        return CODE + value % 6 * PAGE_BYTES;
    default:
        return host.now_ticks + value * MS / 16;
    }
}
