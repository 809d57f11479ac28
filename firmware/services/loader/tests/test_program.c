#include "services/loader/program.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "abi/calls.h"
#include "abi/image.h"
#include "abi/status.h"
#include "unit.h"

enum { DATA_START = BH_PROGRAM_START + BH_PAGE_BYTES };

struct file {
    Elf64_Ehdr header;
    Elf64_Phdr code, note, data;
    uint8_t code_bytes[64], data_bytes[16];
};

static const struct file sound = {
    .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
               .e_type = ET_EXEC,
               .e_machine = EM_AARCH64,
               .e_entry = BH_PROGRAM_START + 8,
               .e_phoff = offsetof(struct file, code),
               .e_phentsize = sizeof(Elf64_Phdr),
               .e_phnum = 3},
    .code = {PT_LOAD, PF_R | PF_X, offsetof(struct file, code_bytes), BH_PROGRAM_START, 0, 64, 64,
             0},
    .note = {.p_type = PT_NOTE, .p_memsz = 8},
    .data = {PT_LOAD, PF_R | PF_W, offsetof(struct file, data_bytes), DATA_START, 0, 16, 9000, 0},
};

static void assert_safe(const struct segment *segment, const uint8_t *file, size_t bytes)
{
    assert_in_range(segment->data, file, file + bytes);
    assert_in_range(segment->data_bytes, 0, file + bytes - segment->data);
    assert_in_range(segment->address, BH_PROGRAM_START, BH_PROGRAM_END);
    assert_in_range(segment->memory_bytes, segment->data_bytes, BH_PROGRAM_END - segment->address);
    assert_int_equal(segment->address % BH_PAGE_BYTES, 0);
    assert_false(segment->access & BH_WRITE && segment->access & BH_EXECUTE);
}

/* From a copy of the exact size, so that ASan sees any read beyond it. */
static int parse(const struct file *file, size_t bytes)
{
    uint8_t *copy = memcpy(malloc(bytes), file, bytes);
    struct program program;
    int status = program_parse(&program, copy, bytes);
    for (unsigned i = 0; status == BH_OK && i < program.segment_count; i++)
        assert_safe(&program.segments[i], copy, bytes);
    free(copy);
    return status;
}

TEST(a_sound_program_gives_its_entry_and_loadable_segments)
{
    struct program program;
    assert_int_equal(program_parse(&program, (const uint8_t *)&sound, sizeof sound), BH_OK);
    assert_int_equal(program.entry, BH_PROGRAM_START + 8);
    assert_int_equal(program.segment_count, 2);
    const struct segment *code = &program.segments[0], *data = &program.segments[1];
    assert_true(code->data == sound.code_bytes && code->access == (BH_READ | BH_EXECUTE));
    assert_true(data->data == sound.data_bytes && data->access == (BH_READ | BH_WRITE));
    assert_true(data->address == DATA_START && data->data_bytes == 16);
    assert_int_equal(data->memory_bytes, 9000);
}

#define assert_refused_with(field, value)                                                          \
    do {                                                                                           \
        struct file file = sound;                                                                  \
        file.field = (value);                                                                      \
        assert_int_equal(parse(&file, sizeof file), BH_E_FORMAT);                                  \
    } while (0)

TEST(only_a_static_aarch64_program_is_taken)
{
    assert_refused_with(header.e_ident[EI_MAG3], 'G');
    assert_refused_with(header.e_ident[EI_CLASS], ELFCLASS32);
    assert_refused_with(header.e_ident[EI_DATA], ELFDATA2MSB);
    assert_refused_with(header.e_type, ET_DYN);
    assert_refused_with(header.e_machine, EM_X86_64);
    assert_refused_with(header.e_phentsize, sizeof(Elf32_Phdr));
    assert_refused_with(header.e_phnum, 0);
    assert_refused_with(header.e_phnum, MAX_SEGMENTS + 1);
    assert_refused_with(header.e_phoff, UINT64_MAX - 8);
}

TEST(a_segment_must_keep_to_the_file_the_programs_addresses_and_w_xor_x)
{
    assert_refused_with(code.p_flags, PF_R | PF_W | PF_X);
    assert_refused_with(code.p_vaddr, BH_PROGRAM_START - BH_PAGE_BYTES);
    assert_refused_with(code.p_vaddr, BH_PROGRAM_START + 4);
    assert_refused_with(code.p_vaddr, BH_PROGRAM_END);
    assert_refused_with(code.p_memsz, 63);
    assert_refused_with(data.p_memsz, BH_PROGRAM_END - DATA_START + 1);
    assert_refused_with(data.p_memsz, UINT64_MAX);
    assert_refused_with(data.p_filesz, 17);
    assert_refused_with(data.p_offset, UINT64_MAX - 8);
}

TEST(every_truncation_is_refused)
{
    for (size_t bytes = 1; bytes < sizeof sound; bytes++)
        assert_int_equal(parse(&sound, bytes), BH_E_FORMAT);
}

TEST(a_damaged_program_is_refused_or_still_safe)
{
    enum { ROUNDS = 50000 };
    unsigned taken = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct file file = sound;
        for (uint64_t blows = 1 + random_below(4); blows; blows--)
            random_fill((uint8_t *)&file + random_below(offsetof(struct file, code_bytes)),
                        1 + random_below(4));
        taken += parse(&file, sizeof file) == BH_OK;
    }
    assert_in_range(taken, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}
