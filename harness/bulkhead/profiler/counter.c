/* A plugin for QEMU that counts each instruction between two turns, as the lockstep clock counts
 * them. It only reads the guest, which has one core.
 *
 * Arguments, in this order: ram=FILE,turn_at=OFFSET,from=TURN,to=TURN,stamps=0|1,folder=PATH */
#include "counter.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "qemu_plugin.h"

const int qemu_plugin_version = 1;

enum { RAM, TURN_AT, FROM, TO, STAMPS, FOLDER, ARGUMENTS };
enum { INSTRUCTION_BYTES = 4, SYNCHRONOUS_VECTOR_STEP = 0x200, PAGE_SLOTS = 1 << 16 };
enum kind { PLAIN, ACCESS, SYSTEM, STAMP };

/* What QEMU translated as one. It never crosses a page, and may be left at any instruction that
 * is not PLAIN. */
struct block {
    uint64_t address;
    const uint8_t *code;
    uint32_t length;
    struct {
        enum kind kind;
        uint32_t stretch; /* one more than the number of the stretch that ends here, or zero */
    } at[];
};

static const volatile uint64_t *turn;
static uint64_t from_turn, to_turn;
static bool cuts_at_stamps, is_over;
static int folder;
static FILE *pages_file, *stretches_file, *counts_file, *cuts_file;

static struct block *running;
static uint64_t begun; /* of its instructions; the translated code adds to this */
static struct cut so_far;
static uint64_t *times; /* by stretch, since the last cut */
static uint32_t *touched, touched_count, stretch_count, stretch_room;

static void require(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        _exit(EXIT_FAILURE);
    }
}

static FILE *create(const char *name)
{
    int descriptor = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    require(file, name);
    return file;
}

static void put(FILE *file, const void *record, size_t bytes)
{
    require(fwrite(record, bytes, 1, file) == 1, "the profiler cannot write its counts");
}

static void *resized(void *memory, size_t bytes)
{
    memory = realloc(memory, bytes);
    require(memory, "the profiler is out of memory");
    return memory;
}

/* Two enclaves with the same code have two pages. A page that loses its slot is written again. */
static uint32_t page_number(const uint8_t *page)
{
    static struct {
        uint8_t *copy;
        const uint8_t *page;
        uint32_t number;
    } slots[PAGE_SLOTS];
    static uint32_t count;
    __auto_type slot = &slots[(uintptr_t)page / PAGE_BYTES % PAGE_SLOTS];
    if (!slot->copy || slot->page != page || memcmp(slot->copy, page, PAGE_BYTES) != 0) {
        slot->copy = memcpy(resized(slot->copy, PAGE_BYTES), page, PAGE_BYTES);
        slot->page = page;
        slot->number = count++;
        put(pages_file, page, PAGE_BYTES);
    }
    return slot->number;
}

static uint32_t new_stretch(const struct block *block, uint32_t length)
{
    static const uint8_t outside_memory[PAGE_BYTES];
    if (stretch_count == stretch_room) {
        stretch_room = 2 * stretch_room + 1;
        times = resized(times, stretch_room * sizeof *times);
        touched = resized(touched, stretch_room * sizeof *touched);
    }
    const uint8_t *page = block->code ? block->code - block->address % PAGE_BYTES : outside_memory;
    struct stretch stretch = {block->address, length, page_number(page), *turn};
    put(stretches_file, &stretch, sizeof stretch);
    times[stretch_count] = 0;
    return stretch_count++;
}

static void cut(void)
{
    for (uint32_t i = 0; i < touched_count; i++) {
        put(counts_file, &(struct count){times[touched[i]], touched[i]}, sizeof(struct count));
        times[touched[i]] = 0;
    }
    so_far.counts += touched_count;
    so_far.turn = *turn;
    touched_count = 0;
    put(cuts_file, &so_far, sizeof so_far);
}

/* The clock leaves out an access that aborts, but charges all of a block in which a system
 * instruction traps. A block is also left early to repeat an access to a device, which counts. */
static uint32_t charged_length(const struct block *block, uint64_t next_address)
{
    uint32_t length = (uint32_t)begun;
    if (length == block->length || length == 0 || next_address % SYNCHRONOUS_VECTOR_STEP ||
        next_address == block->address + (uint64_t)length * INSTRUCTION_BYTES)
        return length;
    return block->at[length - 1].kind == ACCESS ? length - 1 : block->length;
}

static void count_block(struct block *block, uint32_t length)
{
    if (!length)
        return;
    __auto_type last = &block->at[length - 1];
    if (!last->stretch)
        last->stretch = new_stretch(block, length) + 1;
    uint32_t stretch = last->stretch - 1;
    if (!times[stretch]++)
        touched[touched_count++] = stretch;
    so_far.instructions += length;
    so_far.stretch = stretch;
    if (last->kind == STAMP && cuts_at_stamps)
        cut();
}

/* The rig ends QEMU without warning, so this cannot wait for its exit. */
static void finish(uint64_t plugin, void *unused)
{
    if (is_over)
        return;
    is_over = true;
    cut();
    require(fflush(NULL) == 0, "the profiler cannot write its counts");
    require(fclose(create("finished")) == 0, "finished");
}

static void on_block(unsigned core, void *block)
{
    if (running)
        count_block(running, charged_length(running, ((struct block *)block)->address));
    uint64_t now = *turn;
    running = now >= from_turn && now < to_turn ? block : NULL;
    begun = 0;
    if (now >= to_turn)
        finish(0, NULL);
}

static enum kind kind_of(uint32_t word)
{
    bool reads_cntvct = (word & 0xffffffe0) == 0xd53be040;
    bool loads_or_stores = (word & 0x0a000000) == 0x08000000;
    bool cleans_or_zeroes = (word & 0xfffff000) == 0xd50b7000; /* DC or IC, by address */
    bool is_system = (word & 0xffc00000) == 0xd5000000;
    if (reads_cntvct)
        return STAMP;
    return loads_or_stores || cleans_or_zeroes ? ACCESS : is_system ? SYSTEM : PLAIN;
}

static void on_translation(uint64_t plugin, struct qemu_plugin_tb *translation)
{
    if (is_over)
        return;
    uint32_t length = (uint32_t)qemu_plugin_tb_n_insns(translation), added = 0;
    struct block *block = resized(NULL, sizeof *block + length * sizeof *block->at);
    block->address = qemu_plugin_tb_vaddr(translation);
    block->code = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translation, 0));
    block->length = length;
    for (uint32_t i = 0; i < length; i++) {
        struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(translation, i);
        uint32_t word = 0;
        if (qemu_plugin_insn_size(instruction) == sizeof word)
            memcpy(&word, qemu_plugin_insn_data(instruction), sizeof word);
        block->at[i].kind = kind_of(word);
        block->at[i].stretch = 0;
        if (block->at[i].kind != PLAIN || i + 1 == length) {
            qemu_plugin_register_vcpu_insn_exec_inline(instruction, QEMU_PLUGIN_INLINE_ADD_U64,
                                                       &begun, i + 1 - added);
            added = i + 1;
        }
    }
    qemu_plugin_register_vcpu_tb_exec_cb(translation, on_block, QEMU_PLUGIN_CB_NO_REGS, block);
}

static const char *text(char *words[], int which)
{
    return strchr(words[which], '=') + 1;
}

static uint64_t number(char *words[], int which)
{
    return strtoull(text(words, which), NULL, 10);
}

int qemu_plugin_install(uint64_t plugin, const void *about, int count, char *words[])
{
    if (count != ARGUMENTS)
        return -1;
    int ram = open(text(words, RAM), O_RDONLY);
    uint64_t turn_at = number(words, TURN_AT);
    const uint64_t *memory = mmap(NULL, turn_at + sizeof *turn, PROT_READ, MAP_SHARED, ram, 0);
    require(memory != MAP_FAILED, "the profiler cannot see the guest's memory");
    turn = memory + turn_at / sizeof *turn;
    from_turn = number(words, FROM);
    to_turn = number(words, TO);
    cuts_at_stamps = number(words, STAMPS);
    folder = open(text(words, FOLDER), O_DIRECTORY);
    pages_file = create("pages");
    stretches_file = create("stretches");
    counts_file = create("counts");
    cuts_file = create("cuts");
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_atexit_cb(plugin, finish, NULL);
    return 0;
}
