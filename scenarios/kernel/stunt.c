/* Waits for the name of one piece of misbehaviour, performs it, and logs how it went. */
#include <bulkhead.h>
#include <string.h>

#include "abi/image.h"
#include "abi/rules.h"
#include "marks.h"

#define HEAP ((uint8_t *)BH_RINGS_END)
#define KERNEL_TEXT ((volatile uint8_t *)0xffffff800e000000)
#define OPCODE_RET 0xd65f03c0

static struct bh_topic orders;

static int write_code(void)
{
    *(volatile uint8_t *)BH_PROGRAM_START = 0;
    return 0;
}

static int run_data(void)
{
    static volatile uint32_t code = OPCODE_RET;
    __asm__ volatile("blr %0" ::"r"(&code) : "x30", "memory");
    return 0;
}

static int pass_stack(void)
{
    *(volatile uint8_t *)(BH_STACK_START - 1) = 0;
    return 0;
}

static int read_kernel(void)
{
    return *KERNEL_TEXT;
}

static int write_incoming(void)
{
    *(volatile uint64_t *)&orders.incoming.header->head = 0;
    return 0;
}

static int use_unmapped(void)
{
    if (bh_map(HEAP, 1, BH_READ | BH_WRITE) < 0)
        return 1;
    *(volatile uint8_t *)HEAP = 1;
    bh_unmap(HEAP, 1);
    return *(volatile uint8_t *)HEAP;
}

static int mask_interrupts(void)
{
    __asm__ volatile("msr daifset, #1");
    return 0;
}

static int halt_core(void)
{
    for (;;)
        __asm__ volatile("wfi");
    return 0;
}

static int map_write_execute(void)
{
    return bh_map(HEAP, 1, BH_READ | BH_WRITE | BH_EXECUTE);
}

static int write_protected(void)
{
    if (bh_map(HEAP, 1, BH_READ | BH_WRITE) < 0)
        return 1;
    *(volatile uint32_t *)HEAP = OPCODE_RET;
    if (bh_protect(HEAP, 1, BH_READ | BH_EXECUTE) < 0)
        return 1;
    __asm__ volatile("blr %0" ::"r"(HEAP) : "x30", "memory");
    *(volatile uint8_t *)HEAP = 0;
    return 0;
}

static int resize(void)
{
    const size_t page = BH_PAGE_BYTES;
    if (bh_brk(2 * page) < 0 || bh_map(HEAP + page, page, BH_READ) < 0)
        return BH_E_QUOTA;
    memset(BH_HEAP, 7, 2 * page);
    /* Too large, and then with a page in the way: neither may change anything. */
    if (bh_brk(1 << 30) != BH_E_QUOTA ||
        bh_remap(BH_HEAP, 2 * page, HEAP, 2 * page) != BH_E_ADDRESS)
        return BH_E_INVALID;
    if (bh_unmap(HEAP + page, page) < 0 || bh_remap(BH_HEAP, 2 * page, HEAP, 3 * page) < 0)
        return BH_E_ADDRESS;
    return HEAP[0] == 7 && HEAP[2 * page - 1] == 7 && HEAP[2 * page] == 0 ? BH_OK : BH_E_FAULT;
}

static int publish_from(const void *message)
{
    struct bh_topic ping;
    int status = bh_advertise(&ping, "ping");
    return status < 0 ? status : bh_publish(&ping, message, 8);
}

static int publish_stray(void)
{
    return publish_from((const void *)(BH_STACK_END - 4));
}

static int publish_sound(void)
{
    return publish_from("no fault");
}

static int hog_pages(void)
{
    int status = BH_OK;
    for (uint8_t *page = HEAP; status == BH_OK; page += BH_PAGE_BYTES)
        status = bh_map(page, 1, BH_READ | BH_WRITE);
    return status;
}

static int hog_core(void)
{
    uint64_t until_ns = bh_now_ns() + BH_SECOND;
    while (bh_now_ns() < until_ns)
        for (volatile unsigned round = 0; round < 1000; round++)
            set_marks(0xbad);
    return marks_are(0xbad) ? BH_OK : BH_E_FAULT;
}

static int flood(void)
{
    struct bh_topic ping;
    int status = bh_advertise(&ping, "ping");
    for (uint64_t until_ns = bh_now_ns() + BH_SECOND; bh_now_ns() < until_ns;) {
        bh_sleep_until(bh_now_ns() + BH_MS);
        /* The envelope is ours to fill, so claim to be the safety partition. */
        ping.info.partition = 1;
        bh_publish(&ping, "x", 1);
    }
    return status;
}

static int eavesdrop(void)
{
    struct bh_topic private;
    return bh_subscribe(&private, "private");
}

static int take_device(void)
{
    struct bh_device aux;
    return bh_device_open(&aux, "aux");
}

static int start_reserved(void)
{
    return bh_start("reserved", UINT64_MAX);
}

static const struct {
    const char *name;
    int (*perform)(void);
} stunts[] = {
    {"write-code", write_code},
    {"run-data", run_data},
    {"pass-stack", pass_stack},
    {"read-kernel", read_kernel},
    {"write-incoming", write_incoming},
    {"use-unmapped", use_unmapped},
    {"mask-interrupts", mask_interrupts},
    {"halt-core", halt_core},
    {"map-write-execute", map_write_execute},
    {"write-protected", write_protected},
    {"resize", resize},
    {"publish-stray", publish_stray},
    {"publish-sound", publish_sound},
    {"hog-pages", hog_pages},
    {"hog-core", hog_core},
    {"flood", flood},
    {"eavesdrop", eavesdrop},
    {"take-device", take_device},
    {"start-reserved", start_reserved},
    {"shut-down", bh_shutdown},
};

int main(void)
{
    char name[BH_NAME_BYTES + 1] = {0};
    if (!marks_are(0))
        bh_log("inherited registers");
    if (bh_subscribe(&orders, "orders") < 0)
        return 1;
    while (bh_receive(&orders, name, BH_NAME_BYTES, NULL) < 0)
        bh_wait((struct bh_source *[]){&orders.source}, 1, UINT64_MAX);
    for (size_t i = 0; i < sizeof stunts / sizeof *stunts; i++)
        if (strcmp(name, stunts[i].name) == 0)
            bh_log("%s: %s", name, bh_status_text(stunts[i].perform()));
    return 0;
}
