#include "lib/posix/binary.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/posix/layout.h"
#include "unit.h"

enum { CODE = 0x400000, DATA = 0x410000 };

#define PIE_BASE (32 * GIB)

struct file {
    Elf64_Ehdr header;
    Elf64_Phdr code, note, data;
    uint8_t code_bytes[64], data_bytes[16];
};

#define DATA_OFFSET offsetof(struct file, data_bytes)

static const struct file sound = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
               .e_type = ET_EXEC,
               .e_machine = EM_AARCH64,
               .e_entry = CODE + offsetof(struct file, code_bytes),
               .e_phoff = offsetof(struct file, code),
               .e_phentsize = sizeof(Elf64_Phdr),
               .e_phnum = 3},
    .code = {PT_LOAD, PF_R | PF_X, 0, CODE, 0, DATA_OFFSET, DATA_OFFSET, 0},
    .note = {.p_type = PT_NOTE, .p_memsz = 8},
    .data = {PT_LOAD, PF_R | PF_W, DATA_OFFSET, DATA + DATA_OFFSET, 0, 16, 9000, 0},
};

static struct binary binary;

static void assert_safe(size_t bytes)
{
    uint64_t free_from = USER_START;
    assert_in_range(binary.segment_count, 1, MAX_BINARY_SEGMENTS);
    for (unsigned i = 0; i < binary.segment_count; i++) {
        const struct binary_segment *segment = &binary.segments[i];
        assert_in_range(page_down(segment->address), free_from, BINARY_END);
        assert_in_range(segment->memory_bytes, segment->file_bytes, BINARY_END - segment->address);
        assert_int_equal(segment->offset % BH_PAGE_BYTES, segment->address % BH_PAGE_BYTES);
        assert_true(!segment->file_bytes ||
                    (segment->offset < bytes && segment->file_bytes <= bytes - segment->offset));
        assert_false(segment->protection & PROT_WRITE && segment->protection & PROT_EXEC);
        free_from = page_up(segment->address + segment->memory_bytes);
    }
}

/* From a copy of the exact size, so that ASan sees any read beyond it. */
static const char *parse(const struct file *file, size_t bytes)
{
    uint8_t *copy = memcpy(malloc(bytes), file, bytes);
    const char *flaw = binary_parse(&binary, copy, bytes, PIE_BASE);
    if (!flaw)
        assert_safe(bytes);
    free(copy);
    return flaw ? flaw : "";
}

TEST(a_sound_binary_gives_its_entry_headers_and_segments)
{
    assert_string_equal(parse(&sound, sizeof sound), "");
    assert_int_equal(binary.entry, sound.header.e_entry);
    assert_true(binary.headers == CODE + sizeof(Elf64_Ehdr) && binary.header_count == 3);
    assert_int_equal(binary.segment_count, 2);
    assert_int_equal(binary.segments[0].protection, PROT_READ | PROT_EXEC);
    const struct binary_segment *data = &binary.segments[1];
    assert_true(data->address == DATA + DATA_OFFSET && data->offset == DATA_OFFSET);
    assert_true(data->file_bytes == 16 && data->memory_bytes == 9000);
}

TEST(a_position_independent_binary_moves_to_its_base)
{
    struct file file = sound;
    file.header.e_type = ET_DYN;
    assert_string_equal(parse(&file, sizeof file), "");
    assert_int_equal(binary.entry, PIE_BASE + sound.header.e_entry);
    assert_int_equal(binary.headers, PIE_BASE + CODE + sizeof(Elf64_Ehdr));
    file.code.p_vaddr = CODE - PIE_BASE;
    assert_non_null(strstr(parse(&file, sizeof file), "not between"));
}

#define assert_refused_with(field, value, words)                                                   \
    do {                                                                                           \
        struct file file = sound;                                                                  \
        file.field = (value);                                                                      \
        assert_non_null(strstr(parse(&file, sizeof file), words));                                 \
    } while (0)

TEST(a_binary_that_cannot_run_is_refused_with_the_cause)
{
    assert_refused_with(header.e_ident[EI_MAG3], 'G', "not an ELF");
    assert_refused_with(header.e_ident[EI_CLASS], ELFCLASS32, "not an arm64");
    assert_refused_with(header.e_machine, EM_X86_64, "not an arm64");
    assert_refused_with(header.e_type, ET_REL, "not an arm64");
    assert_refused_with(header.e_phoff, UINT64_MAX - 8, "headers are damaged");
    assert_refused_with(header.e_phnum, 0, "entry");
    assert_refused_with(header.e_entry, DATA + DATA_OFFSET, "entry");
    assert_refused_with(note.p_type, PT_INTERP, "dynamically");
    assert_refused_with(code.p_flags, PF_W | PF_X, "writable and executable");
    assert_refused_with(code.p_vaddr, USER_START - BH_PAGE_BYTES, "not between");
    assert_refused_with(data.p_memsz, UINT64_MAX, "not between");
    assert_refused_with(data.p_vaddr, CODE + DATA_OFFSET, "share a page");
    assert_refused_with(data.p_vaddr, DATA, "segment is damaged");
    assert_refused_with(data.p_filesz, 17, "segment is damaged");
}

TEST(every_truncation_of_a_binary_is_refused)
{
    for (size_t bytes = 1; bytes < sizeof sound; bytes++)
        assert_string_not_equal(parse(&sound, bytes), "");
}

TEST(a_damaged_binary_is_refused_or_still_safe)
{
    enum { ROUNDS = 50000 };
    unsigned taken = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct file file = sound;
        for (uint64_t blows = 1 + random_below(4); blows; blows--)
            random_fill((uint8_t *)&file + random_below(offsetof(struct file, code_bytes)),
                        1 + random_below(4));
        taken += !*parse(&file, sizeof file);
    }
    assert_in_range(taken, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}
