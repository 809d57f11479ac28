// SPDX-License-Identifier: GPL-2.0
/* Linux's side of the call fuzzer. Between the stream's calls it makes PSCI calls, and calls that
 * belong to nobody. Afterwards it gives back all that the stream took. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/kernel_read_file.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <uapi/linux/psci.h>

#include "abi/ring.h"
#include "generator.h"
#include "kernel/platform/qemu/board.h"
#include "smc.h"

enum {
    ARENA_PAGES = 32,
    SLACK_PAGES = BH_PORTAL_STEP_PAGES, /* a ring or a loan from the arena ends in these */
    SHARE_NUMBERS = 256, /* more would need a second page of them, which only a restart frees */
    MOST_SHARES = 200,
    PSCI_FUNCTIONS = 32,
    OTHER_ONE_IN = 8,
    GENUINE_ONE_IN = 4,
    IMAGE_PAGES = 16,
};

static const char *const topics[] = {"ledger", "scribbles"};

static unsigned long seed, calls;
module_param(seed, ulong, 0);
module_param(calls, ulong, 0);

static struct fuzz_stage *stage;
static u8 *arena;

/* What the stream holds. Any other handle or share may be bulkhead.ko's, and is spared. */
static DECLARE_BITMAP(handles, BH_MAX_HANDLES);
static DECLARE_BITMAP(shares, SHARE_NUMBERS);
static void *share_starts[SHARE_NUMBERS]; /* NULL: not known */

/* The kernel keeps a topic's last share, so the stream starts and ends with this one attached. */
static int home_share, home_handles[ARRAY_SIZE(topics)];

/* No made-up image gets past its signature, so some starts offer this one. */
static const char image_path[] = "/lib/bulkhead/visitor.img";
static int image_share, image_bytes;

uint64_t side_address(const void *staged)
{
    return virt_to_phys(staged);
}

uint64_t side_page(uint64_t choice)
{
    return virt_to_phys(arena) + choice % ARENA_PAGES * PAGE_SIZE;
}

bool side_is_vital(uint64_t address)
{
    bool is_linuxs = address >= BOARD_RAM && address < BOARD_FENCE;
    return is_linuxs && address - side_page(0) >= ARENA_PAGES * PAGE_SIZE;
}

void side_note(enum fuzz_note tag, uint64_t value)
{
    secure_call(BH_CALL_NOTE, tag, value, 0);
}

void side_sleep_until(uint64_t ticks)
{
    s64 us = (s64)(ticks - fuzz_now_ticks()) * USEC_PER_MSEC / (s64)fuzz_ticks_per_ms();
    if (us > 0)
        usleep_range(us, us);
}

static bool would_take_linux_down(u32 function)
{
    function &= ~PSCI_0_2_64BIT;
    return function == PSCI_0_2_FN_SYSTEM_OFF || function == PSCI_0_2_FN_SYSTEM_RESET ||
           (function == PSCI_0_2_FN_CPU_OFF && smp_processor_id() != 0);
}

static void call_another_service(void)
{
    u64 choice = fuzz_random();
    u32 function = choice >> 32;
    if (choice % 4)
        function = PSCI_0_2_FN(function % PSCI_FUNCTIONS) | (function & PSCI_0_2_64BIT);
    u64 core = choice & 4 ? fuzz_wild() : choice / 8 % BH_MAX_CORES;
    u64 entry = fuzz_wild(), context = fuzz_wild();
    struct arm_smccc_res result;
    guard(preempt)();
    if (function >> 24 != BH_SMC_OWNER && !would_take_linux_down(function))
        arm_smccc_1_1_smc(function, core, entry, context, &result);
}

static bool is_anothers(u64 number, const unsigned long *held, unsigned int count)
{
    return number < count && !test_bit(number, held);
}

static bool is_spared(const struct fuzz_call *call)
{
    switch (call->number) {
    case BH_CALL_CLOSE:
        return is_anothers(call->x[0], handles, BH_MAX_HANDLES);
    case BH_CALL_TOPIC_ATTACH:
        return is_anothers(call->x[0], handles, BH_MAX_HANDLES) ||
               is_anothers(call->x[1], shares, SHARE_NUMBERS);
    case BH_CALL_UNSHARE:
        return is_anothers(call->x[0], shares, SHARE_NUMBERS);
    case BH_CALL_SHARE:
        return bitmap_weight(shares, SHARE_NUMBERS) >= MOST_SHARES;
    default:
        return false;
    }
}

static void keep_track(const struct fuzz_call *call, int result)
{
    switch (call->number) {
    case BH_CALL_TOPIC_OPEN:
    case BH_CALL_DEVICE_OPEN:
        __set_bit(result, handles);
        break;
    case BH_CALL_CLOSE:
        __clear_bit(call->x[0] % BH_MAX_HANDLES, handles);
        secure_call(call->number, call->x[0], 0, 0); /* while the number is still nobody's */
        break;
    case BH_CALL_SHARE:
        if (result >= SHARE_NUMBERS)
            break;
        __set_bit(result, shares);
        bool is_staged = call->x[0] == side_address(stage->extents);
        share_starts[result] = is_staged ? phys_to_virt(stage->extents[0].address) : NULL;
        break;
    case BH_CALL_UNSHARE:
        __clear_bit(call->x[0] % SHARE_NUMBERS, shares);
        secure_call(call->number, call->x[0], 0, 0);
        break;
    case BH_CALL_TOPIC_ATTACH:
        if (call->x[1] < SHARE_NUMBERS && share_starts[call->x[1]])
            fuzz_forge_ring(share_starts[call->x[1]], call->x[0]);
        break;
    default:
        break;
    }
}

int side_call(const struct fuzz_call *call)
{
    if (fuzz_random() % OTHER_ONE_IN == 0)
        call_another_service();
    if (is_spared(call))
        return BH_E_DENIED;
    const u64 *x = call->x, genuine[FUZZ_ARGUMENTS] = {image_share, image_bytes};
    if (call->number == BH_CALL_START_SHARED && fuzz_random() % GENUINE_ONE_IN == 0)
        x = genuine;
    u32 function = (u32)BH_SMC_OWNER << 24 | (u8)fuzz_random() << 8 | call->number;
    struct arm_smccc_res answer;
    arm_smccc_1_1_smc(function, x[0], x[1], x[2], x[3], &answer);
    int result = (int)answer.a0;
    if (result >= 0)
        keep_track(call, result);
    return result;
}

static int share_pages(const void *start, u64 pages)
{
    stage->extents[0] = (struct bh_extent){virt_to_phys(start), pages};
    return secure_call(BH_CALL_SHARE, side_address(stage->extents), 1, 0);
}

static bool share_image(void)
{
    void *image = alloc_pages_exact(IMAGE_PAGES * PAGE_SIZE, GFP_KERNEL);
    if (!image)
        return false;
    image_bytes = (int)kernel_read_file_from_path(image_path, 0, &image, IMAGE_PAGES * PAGE_SIZE,
                                                  NULL, READING_FIRMWARE);
    image_share = share_pages(image, IMAGE_PAGES);
    return image_bytes > 0 && image_share >= 0;
}

static bool attach_home(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(topics); i++)
        if (secure_call(BH_CALL_TOPIC_ATTACH, home_handles[i], home_share, 0) < 0)
            return false;
    return true;
}

static bool make_home(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
        strscpy_pad(stage->name, topics[i]);
        home_handles[i] = secure_call(BH_CALL_TOPIC_OPEN, side_address(stage->name), BH_PUBLISHER,
                                      side_address(&stage->info));
    }
    home_share = share_pages(arena, ARENA_PAGES);
    return attach_home();
}

static void give_back(void)
{
    while (secure_call(BH_CALL_START_RESULT, 0, 0, 0) == BH_E_BUSY)
        usleep_range(1000, 1000);
    attach_home();
    unsigned int number;
    for_each_set_bit(number, handles, BH_MAX_HANDLES) secure_call(BH_CALL_CLOSE, number, 0, 0);
    for_each_set_bit(number, shares, SHARE_NUMBERS) secure_call(BH_CALL_UNSHARE, number, 0, 0);
}

/* Nothing is freed, as the secure kernel keeps the two shares. */
static int __init begin(void)
{
    stage = alloc_pages_exact(sizeof(*stage), GFP_KERNEL | __GFP_ZERO);
    arena = alloc_pages_exact((ARENA_PAGES + SLACK_PAGES) * PAGE_SIZE, GFP_KERNEL | __GFP_ZERO);
    if (!stage || !arena)
        return -ENOMEM;
    if (!share_image() || !make_home())
        return -EPERM;
    fuzz_run(stage, seed, calls);
    give_back();
    side_note(NOTE_FINISHED, calls);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Makes seeded random calls to the secure kernel");
MODULE_LICENSE("GPL");
