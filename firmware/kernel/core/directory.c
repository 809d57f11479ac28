#include "kernel/core/directory.h"

#include "kernel/core/names.h"
#include "kernel/core/roster.h"
#include "kernel/core/topic.h"

struct entry {
    struct topic topic;
    struct leaf leaf;
    struct fork fork;        /* what it brings to the tree, which uses it anywhere */
    struct pattern *pattern; /* NULL: the rules name it */
    uint32_t joined_ports;
    struct entry *next_spare;
};

struct pattern {
    const struct bh_topic_rule *rule;
    unsigned digits;
    struct entry *spare_entries;
    struct port *spare_ports[BH_MAX_PARTITIONS];
};

static struct {
    struct lock lock; /* not needed for a partition's own named topics, which never change */
    struct names names;
    struct roster own[BH_MAX_PARTITIONS];
    uint32_t port_count, pattern_count;
    struct pattern patterns[BH_MAX_PATTERNS];
    struct entry named[BH_MAX_TOPICS];
    uint32_t listed_count;
} directory;

/* Every entry, with a name or spare, whose rule lets Linux subscribe. Fixed at boot. */
static const struct entry
    *listed[BH_MAX_TOPICS + BH_MAX_PATTERNS * BH_MAX_PARTITIONS * BH_MAX_OPEN];

static void list_for_linux(const struct entry *entry)
{
    if (!(topic_roles(entry->topic.rule, linux_partition()) & BH_SUBSCRIBER))
        return;
    ASSERT(directory.listed_count < ARRAY_COUNT(listed));
    listed[directory.listed_count++] = entry;
}

static void add_named(uint32_t id)
{
    const struct bh_topic_rule *rule = &rules->topics[id];
    struct entry *entry = &directory.named[id];
    topic_init(&entry->topic, rule, &partitions[rule->payer]);
    list_for_linux(entry);
    memcpy(&entry->leaf.name, rule->name, BH_NAME_BYTES);
    names_add_spare(&directory.names, &entry->fork);
    names_insert(&directory.names, &entry->leaf,
                 names_nearest(&directory.names, &entry->leaf.name));
    for (uint32_t partition = 0; partition < rules->partition_count; partition++) {
        if (topic_roles(rule, &partitions[partition])) {
            roster_add(&directory.own[partition], rule->name, (int)id);
            topic_join(&entry->topic,
                       port_make(rule, &partitions[partition], directory.port_count++));
        }
    }
}

static void put_port(struct pattern *pattern, struct port *port)
{
    port->next_spare = pattern->spare_ports[port->partition->id];
    pattern->spare_ports[port->partition->id] = port;
}

static void put_entry(struct entry *entry)
{
    entry->next_spare = entry->pattern->spare_entries;
    entry->pattern->spare_entries = entry;
}

static void set_aside(struct pattern *pattern, struct partition *payer)
{
    struct entry *entry = slab_alloc(&payer->account, sizeof *entry);
    if (!entry)
        panic("a partition's memory is too small for its topics");
    topic_init(&entry->topic, pattern->rule, payer);
    list_for_linux(entry);
    names_add_spare(&directory.names, &entry->fork);
    entry->pattern = pattern;
    put_entry(entry);
    put_port(pattern, port_make(pattern->rule, payer, directory.port_count++));
}

static void add_pattern(const struct bh_topic_rule *rule)
{
    ASSERT(directory.pattern_count < BH_MAX_PATTERNS);
    struct pattern *pattern = &directory.patterns[directory.pattern_count++];
    pattern->rule = rule;
    while (pattern->digits < NAME_DIGITS && rule->name[pattern->digits / 2])
        pattern->digits += 2;
    for (uint32_t id = 0; id < rules->partition_count; id++)
        for (uint32_t count = 0; count < rule->most_open[id]; count++)
            set_aside(pattern, &partitions[id]);
}

void directory_init(void)
{
    memset(&directory, 0, sizeof directory);
    directory.lock.rank = RANK_NAMES;
    for (uint32_t id = 0; id < rules->topic_count; id++) {
        if (rules->topics[id].flags & BH_TOPIC_PATTERN)
            add_pattern(&rules->topics[id]);
        else
            add_named(id);
    }
}

struct port *directory_linux_port(uint32_t id)
{
    return directory.named[id].topic.ports[rules->linux_partition];
}

/* Looks at the partition's own alone, so that no other's topics add to the cost. */
static struct topic *find_own(const struct partition *partition, const struct name *name)
{
    int id = roster_find(&directory.own[partition->id], name);
    return id < 0 ? NULL : &directory.named[id].topic;
}

static struct pattern *longest_pattern(const struct name *name)
{
    struct pattern *best = NULL;
    for (uint32_t index = 0; index < directory.pattern_count; index++) {
        struct pattern *pattern = &directory.patterns[index];
        if (names_common_digits(name->text, pattern->rule->name) >= pattern->digits &&
            (!best || pattern->digits > best->digits))
            best = pattern;
    }
    return best;
}

static struct entry *name_spare_entry(struct pattern *pattern, const struct name *name,
                                      const struct leaf *nearest)
{
    struct entry *entry = pattern->spare_entries;
    ASSERT(entry);
    pattern->spare_entries = entry->next_spare;
    memset(entry->topic.scheduled_ticks, 0, sizeof entry->topic.scheduled_ticks);
    entry->leaf.name = *name;
    names_insert(&directory.names, &entry->leaf, nearest);
    return entry;
}

static int hold_port(struct pattern *pattern, struct partition *partition, const struct name *name,
                     struct port **held)
{
    HOLD(&directory.lock);
    struct leaf *nearest = names_nearest(&directory.names, name);
    struct entry *entry = nearest && name_is(name, nearest->name.text)
                              ? CONTAINER_OF(nearest, struct entry, leaf)
                              : NULL;
    if (entry && !entry->pattern)
        return BH_E_DENIED;
    struct port *port = entry ? entry->topic.ports[partition->id] : NULL;
    if (!port) {
        port = pattern->spare_ports[partition->id];
        if (!port)
            return BH_E_LIMIT;
        pattern->spare_ports[partition->id] = port->next_spare;
        entry = entry ? entry : name_spare_entry(pattern, name, nearest);
        entry->joined_ports++;
        topic_join(&entry->topic, port);
    }
    port->handles++;
    *held = port;
    return BH_OK;
}

static void release_port(void *object)
{
    struct port *port = object;
    HOLD(&directory.lock);
    if (--port->handles)
        return;
    struct entry *entry = CONTAINER_OF(port->topic, struct entry, topic);
    topic_leave(port);
    put_port(entry->pattern, port);
    if (--entry->joined_ports)
        return;
    names_remove(&directory.names, &entry->leaf);
    put_entry(entry);
}

static int give_handle(struct task *task, struct port *port, void (*release)(void *),
                       user_addr info)
{
    int status = task_write(task, info, &port->info, sizeof port->info);
    return status < 0 ? status
                      : handle_open(task, (struct handle){HANDLE_TOPIC, port, release,
                                                          .beacon = &port->beacon});
}

int directory_open(struct task *task, const struct name *name, uint64_t role, user_addr info)
{
    struct partition *partition = task->partition;
    if ((role != BH_PUBLISHER && role != BH_SUBSCRIBER) || !name->text[0])
        return BH_E_INVALID;
    const struct topic *own = find_own(partition, name);
    if (own)
        return topic_roles(own->rule, partition) & role
                   ? give_handle(task, own->ports[partition->id], NULL, info)
                   : BH_E_DENIED;

    struct pattern *pattern = longest_pattern(name);
    if (!pattern || !(topic_roles(pattern->rule, partition) & role))
        return BH_E_DENIED;
    struct port *port;
    int result = hold_port(pattern, partition, name, &port);
    if (result < 0)
        return result;
    result = give_handle(task, port, release_port, info);
    if (result < 0)
        release_port(port);
    return result;
}

static int describe(const struct entry *entry, struct bh_topic_listing *listing)
{
    HOLD(&directory.lock);
    if (entry->pattern && !entry->joined_ports)
        return BH_E_EMPTY;
    uint32_t linux_ports = entry->topic.ports[rules->linux_partition] != NULL;
    memcpy(listing->name, &entry->leaf.name, BH_NAME_BYTES);
    listing->is_kept = !entry->pattern || entry->joined_ports > linux_ports;
    return BH_OK;
}

int directory_list(const struct task *task, uint64_t place, user_addr to)
{
    if (place >= directory.listed_count)
        return BH_E_NOT_FOUND;
    struct bh_topic_listing listing;
    int status = describe(listed[place], &listing);
    return status < 0 ? status : task_write(task, to, &listing, sizeof listing);
}
