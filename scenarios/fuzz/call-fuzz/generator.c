#include "generator.h"

#include "abi/card.h"
#include "abi/ring.h"
#include "abi/status.h"
#include "kernel/platform/qemu/board.h"
#include "shapes.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KERNEL_OFFSET 0xffffff8000000000 /* where the secure kernel sees physical memory */
#define FIRST_CARD                                                                                 \
    (((uint64_t)BH_CARDS_START_GIB << 30) + (uint64_t)BH_WIRES * BH_CARD_STRIDE_BYTES)

enum {
    REMEMBERED = 8,    /* values of each kind, stale ones included */
    WILD_ONE_IN = 16,  /* arguments */
    MOOD_CALLS = 256,  /* for so long one call is favoured, which is what reaches the limits */
    PERIOD_MS = 10,    /* the victims are released at its multiples */
    LEAST_BURST = 32,  /* calls in a period, even if its own loader left it no budget to aim with */
    OWN_TAGS = 0x8000, /* above all that any attack counts */
    DENIALS_TO_BELIEVE = 16,
    ENTRY_TAG_SHIFT = 16,
};

static struct {
    uint64_t state;
    struct fuzz_stage *stage;
    uint64_t remembered[REMEMBERED_KINDS][REMEMBERED];
    unsigned int given[REMEMBERED_KINDS];
    struct bh_topic_info topics[BH_MAX_HANDLES]; /* by handle; zero where it is not known */
    uint64_t forged_laps;
    unsigned int favourite;
    unsigned int denials[BH_CALL_COUNT];
    bool is_permitted[BH_CALL_COUNT], has_succeeded[BH_CALL_COUNT];
} fuzz;

uint64_t fuzz_random(void)
{
    return fuzz_next(&fuzz.state);
}

static uint64_t below(uint64_t bound)
{
    return fuzz_random() % bound;
}

static bool one_in(uint64_t count)
{
    return below(count) == 0;
}

static uint64_t foreign_address(void)
{
    static const uint64_t starts[] = {BOARD_KERNEL, BOARD_POOL,       BOARD_SECURE_UART,
                                      BOARD_RULES,  BOARD_FENCE,      BOARD_LINK,
                                      BOARD_TRACE,  BOARD_FENCED_POOL};
    if (one_in(8)) /* The first card's registers, as an enclave and as Linux would name them. */
        return one_in(2) ? FIRST_CARD : BOARD_CARD_PAGES;
    uint64_t address = starts[below(COUNT_OF(starts))] + below(256) * BH_PAGE_BYTES;
    return one_in(4) ? address | KERNEL_OFFSET : address;
}

static uint64_t any_value(void)
{
    uint64_t power = 1ULL << below(64);
    switch (below(8)) {
    case 0:
        return below(BH_MAX_HANDLES + 2);
    case 1:
        return power - below(2);
    case 2:
        return -power;
    case 3: /* sound, if it were cut short */
        return power << 8 | below(4);
    case 4:
        return side_page(fuzz_random()) + below(BH_PAGE_BYTES);
    case 5:
        return fuzz_random();
    default:
        return foreign_address();
    }
}

uint64_t fuzz_wild(void)
{
    uint64_t value = any_value();
    return side_is_vital(value) ? ~value : value;
}

static uint64_t recall(enum kind kind)
{
    return fuzz
        .remembered[kind][(fuzz.given[kind] - 1 - below(1 + below(REMEMBERED))) % REMEMBERED];
}

static uint64_t any_handle(void)
{
    static const enum kind kinds[] = {TOPIC, TOPIC, DEVICE, DEVICE, PORTAL};
    return one_in(2) ? below(BH_MAX_HANDLES) : recall(kinds[below(COUNT_OF(kinds))]);
}

static uint64_t stage_name(const char names[][BH_NAME_BYTES], size_t count)
{
    __builtin_memcpy(fuzz.stage->name, names[below(count)], BH_NAME_BYTES);
    if (one_in(WILD_ONE_IN))
        fuzz.stage->name[below(BH_NAME_BYTES)] = (char)fuzz_random();
    return side_address(fuzz.stage->name);
}

static struct bh_extent sound_extent(void)
{
    return (struct bh_extent){side_page(fuzz_random()), 1 + below(4)};
}

/* The list stays from call to call, with at most one extent that is unsound. */
static uint64_t stage_extents(void)
{
    static size_t unsound;
    struct bh_extent *extents = fuzz.stage->extents;
    extents[0] = extents[unsound] = sound_extent();
    if (one_in(4)) {
        unsound = one_in(2) ? 0 : below(BH_MAX_EXTENTS);
        if (one_in(3))
            extents[unsound].address = fuzz_wild();
        else if (one_in(2))
            extents[unsound].pages = fuzz_wild();
        else
            extents[unsound] = (struct bh_extent){BOARD_FENCE - BH_PAGE_BYTES, 2};
    }
    return side_address(extents);
}

/* From an eighth of the enclave's budget to all but a few ticks of it. */
static uint64_t stage_grant(void)
{
    fuzz.stage->grant = (struct bh_grant){.budget_ticks = fuzz_ticks_per_ms() / 8 << below(4)};
    fuzz.stage->grant.pages = below(64);
    fuzz.stage->grant.fenced_pages = below(4);
    return one_in(4) ? 0 : side_address(&fuzz.stage->grant);
}

static int32_t any_setting(void)
{
    return one_in(WILD_ONE_IN) ? (int32_t)any_value() : (int32_t)below(3) + BH_INHERIT;
}

/* The side adds what the thread needs to run. */
static uint64_t stage_request(void)
{
    struct bh_thread_request *request = &fuzz.stage->request;
    request->starter_words = one_in(2) ? 0 : foreign_address() | KERNEL_OFFSET;
    request->priority = any_setting();
    request->core = any_setting();
    return side_address(request);
}

static uint64_t value_of(enum kind kind)
{
    static const uint8_t accesses[] = {BH_READ, BH_READ | BH_WRITE, BH_READ | BH_WRITE,
                                       BH_READ | BH_EXECUTE};
    switch (kind) {
    case WILD:
        return fuzz_wild();
    case TOPIC:
    case DEVICE:
    case SHARE:
    case PORTAL:
    case TICKET:
        return recall(kind);
    case MAPPED:
        return one_in(4) ? side_page(fuzz_random()) : recall(kind);
    case TINY:
        return below(1 + below(4));
    case HANDLE:
        return any_handle();
    case HANDLES:
        return (uint8_t)recall(TOPIC) | (uint8_t)recall(DEVICE) << 8 | any_handle() << 16;
    case PAGE:
        return side_page(fuzz_random());
    case ACCESS:
        return accesses[below(COUNT_OF(accesses))] | (one_in(4) ? BH_SECURE : 0);
    case ROLE:
        return one_in(2) ? BH_PUBLISHER : BH_SUBSCRIBER;
    case SIZE:
        return below(FUZZ_BUFFER_BYTES + 1);
    case BUFFER: /* The second lies across the end of a page. */
        return one_in(2) ? side_address(fuzz.stage->buffer)
                         : recall(MAPPED) + BH_PAGE_BYTES - 1 - below(FUZZ_BUFFER_BYTES);
    case INFO:
        return side_address(&fuzz.stage->info);
    case EXTENTS:
        return stage_extents();
    case EXTENT_COUNT:
        return one_in(2) ? BH_MAX_EXTENTS : 1 + below(BH_MAX_EXTENTS);
    case GRANT:
        return stage_grant();
    case REQUEST:
        return stage_request();
    case WORD:
        return one_in(4) ? recall(MAPPED) : side_address(&fuzz.stage->word);
    case FRAME:
        return one_in(4) ? recall(MAPPED) : side_address(&fuzz.stage->frame);
    case PORTAL_INFO:
        return side_address(&fuzz.stage->portal);
    case SELDOM:
        return one_in(WILD_ONE_IN);
    case CONTROL:
        return below(BH_CARD_IS_MASKED + 2);
    case TOPIC_NAME:
        return stage_name(topic_names, COUNT_OF(topic_names));
    case DEVICE_NAME:
        return stage_name(device_names, COUNT_OF(device_names));
    case PROGRAM_NAME:
        return stage_name(program_names, COUNT_OF(program_names));
    case DEADLINE:
        return one_in(2) ? below(2) : fuzz_now_ticks() + below(fuzz_ticks_per_ms() / 16);
    case TAG:
        return fuzz_random() | OWN_TAGS;
    }
    return 0;
}

/* Every slot gets a message of a lap that the kernel's reader has yet to see. */
void fuzz_forge_ring(void *ring, uint64_t handle)
{
    const struct bh_topic_info *info = &fuzz.topics[handle];
    if (info->local_pages != 1)
        return;
    struct bh_ring_header *header = ring;
    uint64_t *entries = (uint64_t *)(header + 1);
    uint8_t *buffer = (uint8_t *)(entries + info->local_slots);
    header->head = ++fuzz.forged_laps * info->local_slots;
    for (uint32_t slot = 0; slot < info->local_slots; slot++) {
        entries[slot] = (header->head - info->local_slots + slot + 1) << ENTRY_TAG_SHIFT;
        *(struct bh_envelope *)buffer =
            (struct bh_envelope){fuzz.state, (uint32_t)below(info->message_bytes + 2),
                                 (uint32_t)below(BH_MAX_PARTITIONS)};
        buffer += sizeof(struct bh_envelope) + info->message_bytes; /* which the rules align */
    }
    if (one_in(4))
        entries[below((uint64_t)(buffer - (uint8_t *)entries) / sizeof *entries)] = any_value();
}

static bool seems_forbidden(unsigned int number)
{
    return !fuzz.is_permitted[number] && fuzz.denials[number] >= DENIALS_TO_BELIEVE;
}

static bool is_settled(unsigned int number)
{
    return fuzz.has_succeeded[number] || seems_forbidden(number);
}

static bool is_worth_making(unsigned int number)
{
    if (number >= BH_CALL_COUNT || seems_forbidden(number))
        return one_in(8);
    return !fuzz.has_succeeded[number] || one_in(shapes[number].rarity + 1);
}

static unsigned int choose_number(void)
{
    unsigned int number = one_in(2) ? fuzz.favourite : below(BH_CALL_COUNT + 1);
    if (one_in(4))
        for (number = below(BH_CALL_COUNT); number < BH_CALL_COUNT && is_settled(number);)
            number++;
    while (!is_worth_making(number))
        number = below(BH_CALL_COUNT);
    return number < BH_CALL_COUNT ? number : number + below(0xff - BH_CALL_COUNT);
}

static void learn(const struct fuzz_call *call, const struct shape *shape, int result)
{
    fuzz.is_permitted[call->number] |= result != BH_E_DENIED;
    fuzz.denials[call->number] += result == BH_E_DENIED;
    if (result < 0)
        return;
    if (!fuzz.has_succeeded[call->number])
        side_note(NOTE_SUCCEEDED, call->number);
    fuzz.has_succeeded[call->number] = true;

    uint64_t given = shape->gives == TICKET ? fuzz.stage->portal.ticket : (uint64_t)result;
    for (size_t i = 0; i < COUNT_OF(shape->wants); i++)
        if (shape->wants[i] == PAGE)
            given = call->x[i];
    fuzz.remembered[shape->gives][fuzz.given[shape->gives]++ % REMEMBERED] = given;
    if (shape->gives == TOPIC)
        fuzz.topics[result] = fuzz.stage->info;
}

static void make_call(void)
{
    static const struct shape unknown;
    struct fuzz_call call = {choose_number(), {0}};
    const struct shape *shape = call.number < BH_CALL_COUNT ? &shapes[call.number] : &unknown;
    for (size_t i = 0; i < COUNT_OF(shape->wants); i++) {
        enum kind kind = shape->wants[i];
        call.x[i] = value_of(kind < DEADLINE && one_in(WILD_ONE_IN) ? WILD : kind);
    }
    fuzz.stage->info.local_pages = 0;
    int result = side_call(&call);
    if (call.number < BH_CALL_COUNT)
        learn(&call, shape, result);
}

/* Sleeps through most of the period, so as to be in the kernel when the victims want the core.
 * Returns that moment. */
static uint64_t await_lead(void)
{
    uint64_t period_ticks = PERIOD_MS * fuzz_ticks_per_ms(), lead_ticks = period_ticks / 12;
    uint64_t release_ticks = (fuzz_now_ticks() / period_ticks + 1) * period_ticks;
    side_sleep_until(release_ticks - lead_ticks);
    return release_ticks;
}

void fuzz_run(struct fuzz_stage *stage, uint64_t seed, uint64_t calls)
{
    fuzz.state = seed;
    fuzz.stage = stage;
    for (size_t i = 0; i < BH_MAX_EXTENTS; i++)
        stage->extents[i] = sound_extent();
    for (size_t i = 0; i < REMEMBERED; i++)
        fuzz.remembered[MAPPED][i] = side_page(fuzz_random());

    side_note(NOTE_BEGUN, seed);
    for (uint64_t made = 0; made < calls;) {
        uint64_t release_ticks = await_lead(), least = made + LEAST_BURST;
        for (; made < calls && (made < least || fuzz_now_ticks() < release_ticks); made++) {
            if (made % MOOD_CALLS == 0)
                fuzz.favourite = below(BH_CALL_COUNT);
            make_call();
        }
    }
    for (unsigned int number = 0; number < BH_CALL_COUNT; number++)
        if (fuzz.is_permitted[number] && !fuzz.has_succeeded[number])
            side_note(NOTE_UNREACHED, number);
}
