/* A driver enclave's parser and linker. An input is a Linux module, which may be linked after
 * `first.ko` or before `last.ko`. Those, `vermagic` and `exports` are files of the working folder;
 * the last has a line for each: its name, its enum export_kind and its version. */
#include <sanitizer/asan_interface.h>
#include <string.h>

#include "abi/image.h"
#include "elf_mutator.h"
#include "fuzz.h"
#include "services/driver/module/link.h"

enum { MOST_EXPORTS = 1024, EXPORT_BYTES = 16, WORD_BYTES = 4 };
enum { GATE = BH_PROGRAM_START, TASK = GATE + BH_PAGE_BYTES, EXPORTS = TASK + BH_PAGE_BYTES };
enum { ON_RETURN = GATE, ON_CALL = GATE + 16, ON_JUMP = GATE + 32, ON_TAIL_CALL = GATE + 48 };

/* In the input's e_ident[EI_PAD], which the linker does not read. The next byte, unless it is zero,
 * is how many pages the partition has. */
enum option { MASKS_INTERRUPTS = 1, AFTER_FIRST = 2, BEFORE_LAST = 4 };

struct file {
    void *data;
    size_t bytes;
};

static struct file first, last, vermagic;
static struct export exports[MOST_EXPORTS];
static size_t export_count, pages_left;
static _Alignas(BH_PAGE_BYTES) uint8_t memory[ZONES_END - TEXT_START];
static struct linker linker;
static unsigned reasons;
static unsigned long parsed, accepted;

static struct file read_file(const char *name)
{
    FILE *stream = fopen(name, "rb");
    REQUIRE(stream && !fseek(stream, 0, SEEK_END), "the working folder has the target's files");
    size_t bytes = (size_t)ftell(stream);
    struct file file = {calloc(1, bytes + 1), bytes};
    REQUIRE(!fseek(stream, 0, SEEK_SET) && fread(file.data, 1, bytes, stream) == bytes,
            "the target's files can be read");
    fclose(stream);
    return file;
}

static void read_exports(void)
{
    char *rest = read_file("exports").data;
    for (char *end; (end = strchr(rest, ' ')); export_count++) {
        REQUIRE(export_count < MOST_EXPORTS, "the target has room for the exports");
        struct export *export = &exports[export_count];
        *end = 0;
        export->name = rest;
        export->address = EXPORTS + export_count * EXPORT_BYTES;
        export->kind = (enum export_kind)strtoul(end + 1, &rest, 0);
        export->crc = (uint32_t)strtoul(rest, &rest, 0);
        rest++;
    }
}

/* All else is poisoned, as it would not be mapped in an enclave. */
static bool provide(uint64_t address, size_t bytes)
{
    REQUIRE(address >= TEXT_START && address < ZONES_END && bytes <= ZONES_END - address &&
                (address | bytes) % BH_PAGE_BYTES == 0,
            "only whole pages of the zones are asked for");
    for (unsigned zone = 1; zone <= ZONES; zone++)
        REQUIRE(address >= zone_starts[zone] || address + bytes < zone_starts[zone],
                "each zone keeps its guard page");
    REQUIRE(__asan_address_is_poisoned(memory + (address - TEXT_START)),
            "no page is asked for twice");
    if (bytes / BH_PAGE_BYTES > pages_left)
        return false;
    pages_left -= bytes / BH_PAGE_BYTES;
    ASAN_UNPOISON_MEMORY_REGION(memory + (address - TEXT_START), bytes);
    return true;
}

static void take_memory_back(void)
{
    for (uint8_t *page = memory; page < memory + sizeof memory; page += BH_PAGE_BYTES)
        if (!__asan_address_is_poisoned(page)) {
            memset(page, 0, BH_PAGE_BYTES);
            ASAN_POISON_MEMORY_REGION(page, BH_PAGE_BYTES);
        }
}

static volatile size_t name_bytes; /* so that each name is read to its end, for ASan to see */

static void imports(const char *name, enum import_kind kind)
{
    name_bytes = strlen(name);
}

static void refuses(const char *module, const char *reason)
{
    name_bytes = strlen(module);
    REQUIRE(strlen(reason) > 0, "a refusal has a reason");
    reasons++;
}

static bool is_in(enum zone_name zone, uint64_t address)
{
    return address - zone_starts[zone] < linker.used[zone];
}

static bool is_exported_function(uint64_t address)
{
    uint64_t index = (address - EXPORTS) / EXPORT_BYTES;
    return index < export_count && exports[index].address == address &&
           exports[index].kind <= EXPORT_REDIRECTED;
}

static uint32_t field(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((2U << (high - low)) - 1);
}

static uint64_t branch_target(uint64_t address, uint32_t word, unsigned high, unsigned low)
{
    uint64_t sign = UINT64_C(1) << (high - low);
    return address + ((field(word, high, low) ^ sign) - sign) * WORD_BYTES;
}

static uint32_t word_at(uint64_t address)
{
    uint32_t word;
    memcpy(&word, memory + (address - TEXT_START), sizeof word);
    return word;
}

/* Each kind of stub branches to the gate with its second or third word, and not before. */
static bool starts_a_stub(uint64_t address)
{
    for (int words = 0; words < 3 && is_in(ZONE_STUBS, address); words++, address += WORD_BYTES) {
        uint32_t word = word_at(address);
        uint64_t to = branch_target(address, word, 25, 0);
        if (field(word, 28, 26) == 5)
            return words && field(word, 30, 29) == 0 &&
                   (to == ON_CALL || to == ON_JUMP || to == ON_TAIL_CALL);
    }
    return false;
}

static bool is_harmless_system_instruction(uint32_t word)
{
    enum { MSR_NZCV = 0xd51b42, MRS_NZCV = 0xd53b42, MRS_COUNTER = 0xd53be0, WFI = 3 };
    enum { HINTS = 0xd5032, BARRIERS = 0xd5033, CNTFRQ = 0, CNTVCT = 2 };
    uint32_t op2 = field(word, 7, 5);
    if (word >> 8 == MSR_NZCV || word >> 8 == MRS_NZCV)
        return op2 == 0;
    if (word >> 8 == MRS_COUNTER)
        return op2 == CNTFRQ || op2 == CNTVCT;
    return word >> 12 == BARRIERS || (word >> 12 == HINTS && field(word, 11, 5) != WFI);
}

/* By the architecture's own tables of A64 encodings, and not by the linker's list of masks. */
static void check_instruction(uint64_t address, uint32_t word)
{
    if (field(word, 28, 26) != 5)
        return; /* not a branch, an exception or a system instruction */
    uint64_t to = 0;
    switch (field(word, 31, 29)) {
    case 0: /* B */
        to = branch_target(address, word, 25, 0);
        if (to == ON_RETURN || starts_a_stub(to))
            return;
        break;
    case 4: /* BL */
        to = branch_target(address, word, 25, 0);
        if (is_exported_function(to))
            return;
        break;
    case 1: /* CBZ and TBZ, and their opposites */
    case 5:
        to = branch_target(address, word, field(word, 25, 25) ? 18 : 23, 5);
        break;
    case 2: /* B.cond */
        to = branch_target(address, word, 23, 5);
        break;
    default:
        REQUIRE(field(word, 31, 25) != 0x6b, "each branch to a register goes through the gate");
        REQUIRE(field(word, 31, 21) == 0x6a1 /* BRK */ || is_harmless_system_instruction(word),
                "no instruction is privileged or calls the kernel");
        return;
    }
    REQUIRE(is_in(ZONE_TEXT, to), "a direct branch stays in the text, or calls an import");
}

static void check_text(void)
{
    for (uint64_t address = TEXT_START; is_in(ZONE_TEXT, address); address += WORD_BYTES)
        check_instruction(address, word_at(address));
    for (size_t index = 0; index < linker.module_count; index++)
        REQUIRE(!linker.modules[index].init || is_in(ZONE_TEXT, linker.modules[index].init),
                "a module starts in the text");
}

/* What a fault in the driver would ask. */
static void look_up(uint64_t address)
{
    char place[32];
    link_describe(&linker, address, place, sizeof place);
    REQUIRE(memchr(place, 0, sizeof place), "a place's name has an end");
    link_is_warning(&linker, address);
}

static void report(void)
{
    printf("parsed %lu accepted %lu\n", parsed, accepted);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    first = read_file("first.ko");
    last = read_file("last.ko");
    vermagic = read_file("vermagic");
    read_exports();
    ASAN_POISON_MEMORY_REGION(memory, sizeof memory);
    return atexit(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    unsigned options = bytes >= EI_NIDENT ? data[EI_PAD] : 0;
    pages_left = bytes >= EI_NIDENT && data[EI_PAD + 1] ? data[EI_PAD + 1] : SIZE_MAX;
    reasons = 0;
    linker = (struct linker){
        .memory = memory,
        .provide = provide,
        .imports = imports,
        .refuses = refuses,
        .exports = exports,
        .export_count = export_count,
        .vermagic = vermagic.data,
        .masks_interrupts = options & MASKS_INTERRUPTS,
        .task = TASK,
        .gate = {ON_RETURN, ON_CALL, ON_JUMP, ON_TAIL_CALL},
    };
    if (options & AFTER_FIRST)
        link_module(&linker, first.data, first.bytes);
    /* libFuzzer's copy is aligned and of the exact size, so ASan sees a read beyond either end. */
    bool is_module = link_module(&linker, data, bytes);
    if (options & BEFORE_LAST)
        link_module(&linker, last.data, last.bytes);

    REQUIRE(reasons == linker.refusals, "each refusal is told");
    REQUIRE(is_module || reasons, "a file that is no module is refused");
    parsed += is_module;
    if (!reasons) {
        accepted++;
        elf_mutator_note_accepted(data, bytes);
        check_text();
        look_up(TEXT_START + linker.used[ZONE_TEXT] / 2);
    }
    take_memory_back();
    return 0;
}
