/* Changes an ELF file one entry at a time. Left alone, libFuzzer would mostly insert or erase
 * bytes, which moves every table, or change those that nothing reads. */
#include "elf_mutator.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "fuzz.h"

enum { ENTRY_BYTES = sizeof(Elf64_Rela), SECTION_TRIES = 8 };

static unsigned state;
static uint8_t accepted[1 << 17];
static size_t accepted_bytes;

void elf_mutator_note_accepted(const uint8_t *data, size_t bytes)
{
    accepted_bytes = bytes <= sizeof accepted ? bytes : 0;
    memcpy(accepted, data, accepted_bytes);
}

static size_t below(size_t limit)
{
    return (size_t)rand_r(&state) % limit;
}

static bool is_within(uint64_t offset, uint64_t bytes, size_t total)
{
    return offset <= total && bytes <= total - offset;
}

static bool is_read(const Elf64_Shdr *section)
{
    return section->sh_type != SHT_NOBITS &&
           (section->sh_type != SHT_PROGBITS || section->sh_flags & SHF_ALLOC);
}

/* Of the class that holds branches, exceptions and system instructions. */
static uint32_t control_instruction(void)
{
    static const uint32_t groups[] = {0x14000000, 0x34000000, 0x36000000, 0x54000000, 0xd4000000,
                                      0xd5030000, 0xd51b4000, 0xd5384000, 0xd53be000, 0xd61f0000};
    uint32_t word = groups[below(sizeof groups / sizeof *groups)];
    for (size_t flips = below(5); flips > 0; flips--)
        word ^= 1U << below(32);
    return word;
}

static void change(uint8_t *entry, size_t bytes)
{
    size_t at = below(bytes / 4) * 4, most = bytes - at < 8 ? 4 : 4 << below(2);
    LLVMFuzzerMutate(entry + at, most, most);
}

static bool change_contents(uint8_t *data, size_t bytes, const Elf64_Shdr *section)
{
    if (!is_read(section) || section->sh_size < ENTRY_BYTES ||
        !is_within(section->sh_offset, section->sh_size, bytes))
        return false;
    uint8_t *entry =
        data + section->sh_offset + below(section->sh_size / ENTRY_BYTES) * ENTRY_BYTES;
    if (section->sh_flags & SHF_EXECINSTR && below(4)) {
        uint32_t word = control_instruction();
        memcpy(entry + below(ENTRY_BYTES / sizeof word) * sizeof word, &word, sizeof word);
    } else {
        change(entry, ENTRY_BYTES);
    }
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most_bytes, unsigned seed)
{
    Elf64_Ehdr header;
    state = seed;
    if (accepted_bytes && accepted_bytes <= most_bytes && !below(4)) {
        bytes = accepted_bytes;
        memcpy(data, accepted, bytes);
    }
    if (bytes < sizeof header || !below(32))
        return LLVMFuzzerMutate(data, bytes, most_bytes);
    memcpy(&header, data, sizeof header);
    bool has_sections =
        header.e_shnum && is_within(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), bytes);
    bool is_of_header = !below(4);
    for (unsigned tries = has_sections && below(16) ? SECTION_TRIES : 0; tries > 0; tries--) {
        uint8_t *entry = data + header.e_shoff + below(header.e_shnum) * sizeof(Elf64_Shdr);
        Elf64_Shdr section;
        memcpy(&section, entry, sizeof section);
        if (is_of_header)
            change(entry, sizeof section);
        if (is_of_header || change_contents(data, bytes, &section))
            return bytes;
    }
    change(data, sizeof header);
    return bytes;
}
