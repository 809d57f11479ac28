#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "steps.h"

const uint64_t zone_starts[ZONES + 1] = {TEXT_START,      STUBS_START, MARKS_START,
                                         CONSTANTS_START, DATA_START,  ZONES_END};

_Static_assert((STUBS_START - TEXT_START) / WORD_BYTES < CONSTANTS_START - MARKS_START,
               "each word of text has a mark");

/* An entry of __bug_table. Both distances count from their own field. */
struct bug {
    int32_t to_instruction, to_file;
    uint16_t line, flags;
};

enum { BUG_IS_WARNING = 1 };

void refuse(struct linker *linker, const char *format, ...)
{
    char reason[2 * BH_FIELD_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    linker->refusals++;
    linker->refuses(last_module(linker)->name, reason);
}

static uint64_t round_up(uint64_t value, uint64_t align)
{
    return (value + align - 1) & ~(align - 1);
}

static bool grow(struct linker *linker, enum zone_name zone, uint64_t used)
{
    uint64_t had = round_up(linker->used[zone], BH_PAGE_BYTES);
    uint64_t needs = round_up(used, BH_PAGE_BYTES);
    if (needs > had && linker->provide && !linker->provide(zone_starts[zone] + had, needs - had))
        return false;
    linker->used[zone] = used;
    return true;
}

uint64_t zone_take(struct linker *linker, enum zone_name zone, uint64_t bytes, uint64_t align)
{
    static const char *const names[ZONES] = {"code", "stubs", "marks", "constants", "data"};
    uint64_t capacity = zone_starts[zone + 1] - zone_starts[zone] - BH_PAGE_BYTES;
    uint64_t start = round_up(linker->used[zone], align);
    if (bytes > capacity - start) {
        refuse(linker, "there is room for only %" PRIu64 " KiB of %s", capacity >> 10, names[zone]);
        return 0;
    }
    /* A call at the very end marks the word after it. */
    if ((zone == ZONE_TEXT && !grow(linker, ZONE_MARKS, (start + bytes) / WORD_BYTES + 1)) ||
        !grow(linker, zone, start + bytes)) {
        refuse(linker, "the partition has no memory left for its %s", names[zone]);
        return 0;
    }
    return zone_starts[zone] + start;
}

bool is_in_text(const struct linker *linker, uint64_t address)
{
    return address - TEXT_START < linker->used[ZONE_TEXT] && address % WORD_BYTES == 0;
}

/* These are for Linux's own loader. Alternatives are not applied, which leaves the code for a plain
 * ARMv8.0 processor. */
static bool is_left_out(const char *name)
{
    return !strcmp(name, ".altinstructions") || !strcmp(name, "__versions") ||
           !strcmp(name, ".modinfo") || !strcmp(name, "__patchable_function_entries");
}

static bool is_code(const Elf64_Shdr *section)
{
    return section->sh_flags & SHF_EXECINSTR;
}

static bool place(struct linker *linker, size_t index)
{
    struct module_image *module = last_module(linker);
    const Elf64_Shdr *section = &module->object.sections[index];
    const char *name = object_section_name(&module->object, section);
    uint64_t align = section->sh_addralign, bytes = section->sh_size;
    if (!(section->sh_flags & SHF_ALLOC) || is_left_out(name))
        return true;
    if (align > BH_PAGE_BYTES || align & (align - 1) || bytes > ZONES_END) {
        refuse(linker, "its section %s has a size or an alignment that cannot be met", name);
        return false;
    }
    if ((is_code(section) && section->sh_flags & SHF_WRITE) || !strcmp(name, ".data..percpu")) {
        refuse(linker, "its section %s is writable code, or data for each processor", name);
        return false;
    }
    enum zone_name zone = section->sh_flags & SHF_WRITE ? ZONE_DATA : ZONE_CONSTANTS;
    uint64_t address =
        zone_take(linker, is_code(section) ? ZONE_TEXT : zone, round_up(bytes, WORD_BYTES),
                  align < WORD_BYTES ? WORD_BYTES : align);
    if (address && section->sh_type != SHT_NOBITS)
        memcpy(memory_at(linker, address), module->object.file + section->sh_offset, bytes);
    module->places[index] = (uint32_t)address;
    return address;
}

static uint64_t function_address(const struct module_image *module, const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_ABS)
        return 0;
    const Elf64_Shdr *section = &module->object.sections[symbol->st_shndx];
    bool is_sound = module->places[symbol->st_shndx] && is_code(section) &&
                    symbol->st_value < section->sh_size && symbol->st_value % WORD_BYTES == 0;
    return is_sound ? module->places[symbol->st_shndx] + symbol->st_value : 0;
}

static void finish_code(struct linker *linker)
{
    struct module_image *module = last_module(linker);
    const struct object *object = &module->object;
    for (size_t index = 0; index < object->symbol_count; index++) {
        uint64_t address = function_address(module, &object->symbols[index]);
        if (address)
            *mark_of(linker, address) |= MARK_ENTRY;
    }
    bool has_alternatives = object_section(object, ".altinstructions");
    for (size_t index = 0; index < object->section_count; index++)
        if (module->places[index] && is_code(&object->sections[index]))
            screen(linker, module->places[index], object->sections[index].sh_size,
                   has_alternatives);
    const Elf64_Sym *init = object_symbol(object, "", "init_module");
    module->init = init ? function_address(module, init) : 0;
    if (init && !module->init)
        refuse(linker, "its init_module is not a function");
}

bool link_module(struct linker *linker, const void *file, size_t bytes)
{
    if (linker->module_count == BH_DRIVER_MODULES) {
        refuse(linker, "no more than %d modules go into one enclave", BH_DRIVER_MODULES);
        return false;
    }
    struct module_image *module = &linker->modules[linker->module_count++];
    struct object object;
    const char *fault = object_open(&object, file, bytes);
    const char *name = fault ? NULL : object_info(&object, "name");
    *module = (struct module_image){.name = name ? name : "module"};
    if (!name) {
        refuse(linker, "%s", fault ? fault : "it has no name, so it is no Linux module");
        return false;
    }
    module->object = object;
    check_imports(linker);
    /* Section 0 stands for "undefined". */
    for (size_t index = 1; index < object.section_count; index++)
        if (!place(linker, index))
            return true;
    relocate(linker);
    finish_code(linker);
    return true;
}

void link_describe(const struct linker *linker, uint64_t address, char *text, size_t capacity)
{
    snprintf(text, capacity, "%#" PRIx64, address);
    for (size_t each = 0; each < linker->module_count; each++) {
        const struct module_image *module = &linker->modules[each];
        for (size_t index = 0; index < module->object.symbol_count; index++) {
            const Elf64_Sym *symbol = &module->object.symbols[index];
            uint64_t start = function_address(module, symbol);
            if (start && address - start < symbol->st_size) {
                snprintf(text, capacity, "%s+%#" PRIx64,
                         object_symbol_name(&module->object, symbol), address - start);
                return;
            }
        }
    }
}

bool link_is_warning(const struct linker *linker, uint64_t address)
{
    for (size_t each = 0; each < linker->module_count; each++) {
        const struct module_image *module = &linker->modules[each];
        const Elf64_Shdr *table = object_section(&module->object, "__bug_table");
        uint64_t start = table ? module->places[table - module->object.sections] : 0;
        struct bug bug;
        for (uint64_t at = 0; start && at + sizeof bug <= table->sh_size; at += sizeof bug) {
            memcpy(&bug, memory_at(linker, start + at), sizeof bug);
            if (start + at + (uint64_t)(int64_t)bug.to_instruction == address)
                return bug.flags & BUG_IS_WARNING;
        }
    }
    return false;
}
