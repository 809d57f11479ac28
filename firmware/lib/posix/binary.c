#include "lib/posix/binary.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/posix/layout.h"

static bool within(uint64_t start, uint64_t bytes, uint64_t end)
{
    return start <= end && bytes <= end - start;
}

static const char *check_header(const Elf64_Ehdr *header, uint64_t bytes)
{
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "it is not an ELF file";
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_AARCH64 || (header->e_type != ET_EXEC && header->e_type != ET_DYN))
        return "it is not an arm64 program";
    if (header->e_phentsize != sizeof(Elf64_Phdr) ||
        !within(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), bytes))
        return "its headers are damaged";
    return NULL;
}

static const char *add_segment(struct binary *binary, const Elf64_Phdr *header, uint64_t bytes,
                               uint64_t base)
{
    uint64_t address = base + header->p_vaddr;
    if (header->p_filesz > header->p_memsz ||
        (header->p_filesz && (!within(header->p_offset, header->p_filesz, bytes) ||
                              (address - header->p_offset) % BH_PAGE_BYTES)))
        return "a segment is damaged";
    if (address < base || address < USER_START || !within(address, header->p_memsz, BINARY_END))
        return "a segment is not between 2 MiB and 64 GiB";
    if (header->p_flags & PF_W && header->p_flags & PF_X)
        return "a segment is both writable and executable";
    if (binary->segment_count == MAX_BINARY_SEGMENTS)
        return "it has too many segments";
    struct binary_segment *segment = &binary->segments[binary->segment_count];
    if (binary->segment_count &&
        page_down(address) < segment[-1].address + segment[-1].memory_bytes)
        return "its segments share a page or are out of order";
    *segment = (struct binary_segment){
        .address = address,
        .memory_bytes = header->p_memsz,
        .offset = header->p_filesz ? header->p_offset : address % BH_PAGE_BYTES,
        .file_bytes = header->p_filesz,
        .protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
                      (header->p_flags & PF_X ? PROT_EXEC : 0),
    };
    binary->segment_count++;
    return NULL;
}

const char *binary_parse(struct binary *binary, const uint8_t *file, uint64_t bytes,
                         uint64_t pie_base)
{
    Elf64_Ehdr header;
    if (bytes < sizeof header)
        return "it is not an ELF file";
    memcpy(&header, file, sizeof header);
    const char *flaw = check_header(&header, bytes);
    uint64_t base = header.e_type == ET_DYN ? pie_base : 0;
    *binary = (struct binary){.entry = base + header.e_entry, .header_count = header.e_phnum};
    for (unsigned i = 0; !flaw && i < header.e_phnum; i++) {
        Elf64_Phdr each;
        memcpy(&each, file + header.e_phoff + i * sizeof each, sizeof each);
        if (each.p_type == PT_INTERP)
            flaw = "it is dynamically linked";
        else if (each.p_type == PT_LOAD && each.p_memsz)
            flaw = add_segment(binary, &each, bytes, base);
    }
    if (flaw)
        return flaw;

    bool starts_in_code = false;
    for (unsigned i = 0; i < binary->segment_count; i++) {
        const struct binary_segment *segment = &binary->segments[i];
        if (header.e_phoff - segment->offset < segment->file_bytes)
            binary->headers = segment->address + (header.e_phoff - segment->offset);
        starts_in_code |= segment->protection & PROT_EXEC &&
                          binary->entry - segment->address < segment->file_bytes;
    }
    return starts_in_code ? NULL : "its entry is not in its code";
}
