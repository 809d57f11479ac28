/* A relocatable AArch64 ELF file. Once `object_open` has accepted one, every section lies within
 * the file, and every name that these functions return ends within it. */
#pragma once
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OBJECT_SECTIONS = 128, OBJECT_SYMBOLS = 8192 };

struct object {
    const uint8_t *file;
    const Elf64_Shdr *sections, *section_names, *symbol_names;
    const Elf64_Sym *symbols;
    size_t section_count, symbol_count;
};

/* The file must be aligned to 8. Returns what is wrong with it, or NULL. */
const char *object_open(struct object *object, const void *file, size_t bytes);

const char *object_section_name(const struct object *object, const Elf64_Shdr *section);
const char *object_symbol_name(const struct object *object, const Elf64_Sym *symbol);

/* Each is NULL if there is none. The section has contents, and the symbol is defined. */
const Elf64_Shdr *object_section(const struct object *object, const char *name);
const Elf64_Sym *object_symbol(const struct object *object, const char *prefix, const char *name);

/* The value of a `key=value` in .modinfo. */
const char *object_info(const struct object *object, const char *key);

/* The checksum of the types that the module expects of an import, or gives to an export. */
bool object_import_crc(const struct object *object, const char *name, uint32_t *crc);
bool object_export_crc(const struct object *object, const char *name, uint32_t *crc);
