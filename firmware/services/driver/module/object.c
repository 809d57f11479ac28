#include "object.h"

#include <string.h>

/* An entry of __versions. */
struct version {
    uint64_t crc;
    char name[56];
};

static bool is_within(uint64_t offset, uint64_t bytes, uint64_t total)
{
    return offset <= total && bytes <= total - offset;
}

static bool is_text(const struct object *object, const Elf64_Shdr *section)
{
    return section->sh_size && !object->file[section->sh_offset + section->sh_size - 1];
}

static const Elf64_Shdr *names_at(const struct object *object, size_t index)
{
    const Elf64_Shdr *section = index < object->section_count ? &object->sections[index] : NULL;
    return section && section->sh_type == SHT_STRTAB && is_text(object, section) ? section : NULL;
}

static const char *check_header(const Elf64_Ehdr *header, size_t bytes)
{
    if (bytes < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "it is not an ELF file";
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_AARCH64)
        return "it is not for little-endian arm64";
    if (header->e_type != ET_REL)
        return "it is a program or a library, and not a module";
    if (header->e_shnum > OBJECT_SECTIONS)
        return "it has too many sections";
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shoff % sizeof(uint64_t) ||
        !is_within(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), bytes))
        return "it is cut short, or its table of sections is damaged";
    return NULL;
}

static const char *check_section(const Elf64_Shdr *section, size_t bytes)
{
    if (section->sh_type != SHT_NOBITS && !is_within(section->sh_offset, section->sh_size, bytes))
        return "a section lies outside the file";
    if (section->sh_type == SHT_REL)
        return "it has relocations without addends";
    bool is_table = section->sh_type == SHT_SYMTAB || section->sh_type == SHT_RELA;
    _Static_assert(sizeof(Elf64_Sym) == sizeof(Elf64_Rela), "one check serves both");
    if (is_table && (section->sh_offset % sizeof(uint64_t) || section->sh_size % sizeof(Elf64_Sym)))
        return "a table of symbols or relocations is misshapen";
    return NULL;
}

static const char *open_symbols(struct object *object, const Elf64_Shdr *table)
{
    object->symbols = (const Elf64_Sym *)(object->file + table->sh_offset);
    object->symbol_count = table->sh_size / sizeof(Elf64_Sym);
    object->symbol_names = names_at(object, table->sh_link);
    if (object->symbol_count > OBJECT_SYMBOLS)
        return "it has too many symbols";
    if (!object->symbol_names)
        return "its symbols have no names";
    for (size_t index = 0; index < object->symbol_count; index++) {
        const Elf64_Sym *symbol = &object->symbols[index];
        if (symbol->st_name >= object->symbol_names->sh_size)
            return "a symbol's name lies outside the file";
        if (symbol->st_shndx >= object->section_count && symbol->st_shndx != SHN_ABS)
            return "a symbol is in no section";
    }
    return NULL;
}

const char *object_open(struct object *object, const void *file, size_t bytes)
{
    const Elf64_Ehdr *header = file;
    const char *fault = check_header(header, bytes);
    if (fault)
        return fault;
    *object = (struct object){.file = file, .section_count = header->e_shnum};
    object->sections = (const Elf64_Shdr *)(object->file + header->e_shoff);
    for (size_t index = 0; index < object->section_count && !fault; index++)
        fault = check_section(&object->sections[index], bytes);
    if (fault)
        return fault;
    object->section_names = names_at(object, header->e_shstrndx);
    if (!object->section_names)
        return "its sections have no names";
    const Elf64_Shdr *symbols = NULL;
    for (size_t index = 0; index < object->section_count; index++) {
        const Elf64_Shdr *section = &object->sections[index];
        if (section->sh_name >= object->section_names->sh_size)
            return "a section's name lies outside the file";
        if (section->sh_type == SHT_SYMTAB)
            symbols = section;
    }
    return symbols ? open_symbols(object, symbols) : "it has been stripped of its symbols";
}

const char *object_section_name(const struct object *object, const Elf64_Shdr *section)
{
    return (const char *)object->file + object->section_names->sh_offset + section->sh_name;
}

const char *object_symbol_name(const struct object *object, const Elf64_Sym *symbol)
{
    return (const char *)object->file + object->symbol_names->sh_offset + symbol->st_name;
}

const Elf64_Shdr *object_section(const struct object *object, const char *name)
{
    for (size_t index = 0; index < object->section_count; index++) {
        const Elf64_Shdr *section = &object->sections[index];
        if (section->sh_type == SHT_PROGBITS && !strcmp(object_section_name(object, section), name))
            return section;
    }
    return NULL;
}

const Elf64_Sym *object_symbol(const struct object *object, const char *prefix, const char *name)
{
    size_t length = strlen(prefix);
    for (size_t index = 0; index < object->symbol_count; index++) {
        const Elf64_Sym *symbol = &object->symbols[index];
        const char *own = object_symbol_name(object, symbol);
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
            !strncmp(own, prefix, length) && !strcmp(own + length, name))
            return symbol;
    }
    return NULL;
}

const char *object_info(const struct object *object, const char *key)
{
    const Elf64_Shdr *section = object_section(object, ".modinfo");
    if (!section || !is_text(object, section))
        return NULL;
    const char *line = (const char *)object->file + section->sh_offset;
    size_t length = strlen(key);
    for (const char *end = line + section->sh_size; line < end; line += strlen(line) + 1)
        if (!strncmp(line, key, length) && line[length] == '=')
            return line + length + 1;
    return NULL;
}

bool object_import_crc(const struct object *object, const char *name, uint32_t *crc)
{
    const Elf64_Shdr *section = object_section(object, "__versions");
    struct version version;
    size_t bytes = strlen(name) + 1, count = section ? section->sh_size / sizeof version : 0;
    for (size_t index = 0; index < count && bytes <= sizeof version.name; index++) {
        const uint8_t *entry = object->file + section->sh_offset + index * sizeof version;
        if (!memcmp(entry + offsetof(struct version, name), name, bytes)) {
            memcpy(&version, entry, sizeof version);
            *crc = (uint32_t)version.crc;
            return true;
        }
    }
    return false;
}

bool object_export_crc(const struct object *object, const char *name, uint32_t *crc)
{
    const Elf64_Sym *symbol = object_symbol(object, "__crc_", name);
    const Elf64_Shdr *section = symbol ? &object->sections[symbol->st_shndx] : NULL;
    if (!section || section->sh_type != SHT_PROGBITS ||
        !is_within(symbol->st_value, sizeof *crc, section->sh_size))
        return false;
    memcpy(crc, object->file + section->sh_offset + symbol->st_value, sizeof *crc);
    return true;
}
