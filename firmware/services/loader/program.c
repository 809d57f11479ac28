#include "program.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "abi/calls.h"
#include "abi/image.h"
#include "abi/status.h"

static bool within(uint64_t start, uint64_t bytes, uint64_t end)
{
    return start <= end && bytes <= end - start;
}

static bool is_static_aarch64(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           header->e_type == ET_EXEC && header->e_machine == EM_AARCH64 &&
           header->e_phentsize == sizeof(Elf64_Phdr);
}

static bool is_loadable(const Elf64_Phdr *segment, uint64_t file_bytes)
{
    return segment->p_filesz <= segment->p_memsz &&
           within(segment->p_offset, segment->p_filesz, file_bytes) &&
           segment->p_vaddr >= BH_PROGRAM_START && segment->p_vaddr % BH_PAGE_BYTES == 0 &&
           within(segment->p_vaddr, segment->p_memsz, BH_PROGRAM_END) &&
           !(segment->p_flags & PF_W && segment->p_flags & PF_X);
}

int program_parse(struct program *program, const uint8_t *file, uint64_t bytes)
{
    Elf64_Ehdr header;
    if (bytes < sizeof header)
        return BH_E_FORMAT;
    memcpy(&header, file, sizeof header);
    if (!is_static_aarch64(&header) || header.e_phnum > MAX_SEGMENTS ||
        !within(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), bytes))
        return BH_E_FORMAT;

    *program = (struct program){.entry = header.e_entry};
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, file + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type != PT_LOAD || segment.p_memsz == 0)
            continue;
        if (!is_loadable(&segment, bytes))
            return BH_E_FORMAT;
        program->segments[program->segment_count++] = (struct segment){
            .address = segment.p_vaddr,
            .memory_bytes = segment.p_memsz,
            .data = file + segment.p_offset,
            .data_bytes = segment.p_filesz,
            .access = BH_READ | (segment.p_flags & PF_W ? BH_WRITE : 0) |
                      (segment.p_flags & PF_X ? BH_EXECUTE : 0),
        };
    }
    return program->segment_count ? BH_OK : BH_E_FORMAT;
}
