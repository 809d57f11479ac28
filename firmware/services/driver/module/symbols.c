/* The symbol manager: what each of a module's imports stands for, and whether its types agree. */
#include "steps.h"

struct import {
    enum import_kind kind;
    uint32_t crc;
    struct target target;
};

static struct import from_runtime(const struct export *export)
{
    bool is_function = export->kind == EXPORT_SERVED || export->kind == EXPORT_REDIRECTED;
    return (struct import){
        export->kind == EXPORT_REDIRECTED ? IMPORT_REDIRECTED : IMPORT_SERVED,
        export->crc,
        {export->kind == EXPORT_CHECKED ? 0 : export->address, is_function},
    };
}

static struct import find(const struct linker *linker, const char *name)
{
    for (size_t index = 0; index < linker->export_count; index++)
        if (linker->exports[index].name[0] == name[0] && !strcmp(linker->exports[index].name, name))
            return from_runtime(&linker->exports[index]);
    for (size_t index = 0; index + 1 < linker->module_count; index++) {
        const struct module_image *earlier = &linker->modules[index];
        const Elf64_Sym *symbol = object_symbol(&earlier->object, "", name);
        uint64_t place = symbol ? earlier->places[symbol->st_shndx] : 0;
        uint32_t crc;
        if (place && object_export_crc(&earlier->object, name, &crc))
            return (struct import){IMPORT_LINKED, crc, {place + symbol->st_value, false}};
    }
    return (struct import){.kind = IMPORT_MISSING};
}

static void check_version(struct linker *linker, const char *name, uint32_t offered)
{
    uint32_t expected;
    if (!object_import_crc(&last_module(linker)->object, name, &expected))
        refuse(linker, "it gives no version for %s", name);
    else if (expected != offered)
        refuse(linker, "the types of %s differ: it has version %08x, and the runtime %08x", name,
               expected, offered);
}

void check_imports(struct linker *linker)
{
    const struct object *object = &last_module(linker)->object;
    const char *vermagic = object_info(object, "vermagic");
    bool is_same_kernel = vermagic && !strcmp(vermagic, linker->vermagic);
    if (is_same_kernel)
        check_version(linker, "module_layout", find(linker, "module_layout").crc);
    else
        refuse(linker, "it is built for Linux '%s', and the runtime for '%s'",
               vermagic ? vermagic : "", linker->vermagic);
    for (size_t index = 1; index < object->symbol_count; index++) {
        if (object->symbols[index].st_shndx != SHN_UNDEF)
            continue;
        const char *name = object_symbol_name(object, &object->symbols[index]);
        struct import import = find(linker, name);
        if (linker->imports)
            linker->imports(name, import.kind);
        if (import.kind == IMPORT_MISSING)
            refuse(linker, "it imports %s, which is missing", name);
        else if (is_same_kernel)
            check_version(linker, name, import.crc);
    }
}

struct target resolve(struct linker *linker, const Elf64_Sym *symbol)
{
    const struct module_image *module = last_module(linker);
    const char *name = object_symbol_name(&module->object, symbol);
    if (symbol->st_shndx == SHN_UNDEF && symbol != module->object.symbols) {
        struct import import = find(linker, name);
        if (import.target.address || import.kind == IMPORT_MISSING)
            return import.target;
    } else if (symbol->st_shndx != SHN_ABS && module->places[symbol->st_shndx] &&
               symbol->st_value <= module->object.sections[symbol->st_shndx].sh_size) {
        return (struct target){module->places[symbol->st_shndx] + symbol->st_value, false};
    }
    refuse(linker, "it refers to '%s', which is not loaded", name);
    return (struct target){0};
}
