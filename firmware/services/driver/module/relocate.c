/* A relocation changes only the operand of an instruction of its own kind, or else data. A function
 * of the runtime's is reached by a `bl` that names it, or through a stub that checks where it will
 * return to. A pointer to one is a pointer to such a stub. */
#include "steps.h"

struct site {
    uint64_t address;
    uint32_t type;
    struct target target;
};

static bool fits(uint64_t distance, unsigned bits)
{
    return (distance + (UINT64_C(1) << (bits - 1))) >> bits == 0;
}

static uint64_t tail_call_stub(struct linker *linker, uint64_t function)
{
    enum { WORDS = 3 };
    uint64_t stub = zone_take(linker, ZONE_STUBS, (size_t)WORDS * WORD_BYTES, WORD_BYTES);
    if (!stub)
        return 0;
    uint32_t *words = word_at(linker, stub);
    words[0] = encode_page(IP0, stub, function);
    words[1] = OP_ADD_IMMEDIATE | (uint32_t)(function % BH_PAGE_BYTES) << 10 | IP0 << 5 | IP0;
    words[2] = encode_branch(OP_B, stub + (size_t)2 * WORD_BYTES, linker->gate.on_tail_call);
    return stub;
}

/* One word in the text, so that a pointer may lead there, and cannot lead past its check. */
uint64_t link_pointer_to(struct linker *linker, uint64_t function)
{
    for (size_t index = 0; index < linker->pointer_count; index++)
        if (linker->pointers[index].function == function)
            return linker->pointers[index].entry;
    if (linker->pointer_count == LINK_POINTERS) {
        refuse(linker, "it takes the address of more than %d imports", LINK_POINTERS);
        return 0;
    }
    uint64_t stub = tail_call_stub(linker, function);
    uint64_t entry = stub ? zone_take(linker, ZONE_TEXT, WORD_BYTES, WORD_BYTES) : 0;
    if (entry) {
        linker->pointers[linker->pointer_count++] = (struct link_pointer){function, entry};
        *word_at(linker, entry) = encode_branch(OP_B, entry, stub);
        *mark_of(linker, entry) |= MARK_ENTRY;
    }
    return entry;
}

static bool aim_branch(struct linker *linker, const struct site *site)
{
    uint32_t *word = word_at(linker, site->address);
    uint32_t opcode = site->type == R_AARCH64_CALL26 ? (uint32_t)OP_BL : OP_B;
    uint64_t to = site->target.address;
    if ((*word & 0xfc000000) != opcode || to % WORD_BYTES || !fits(to - site->address, 28))
        return false;
    *mark_of(linker, site->address) &= ~MARK_LINKED;
    if (site->target.is_runtime_function) {
        *mark_of(linker, site->address) |= MARK_LINKED;
        to = opcode == OP_B ? tail_call_stub(linker, to) : to;
    }
    *word = encode_branch(opcode, site->address, to);
    return true;
}

static bool set_operand(uint32_t *word, uint64_t value, unsigned first_bit, unsigned bits)
{
    uint32_t mask = ((1U << bits) - 1) << first_bit;
    *word = (*word & ~mask) | ((uint32_t)value << first_bit & mask);
    return true;
}

static bool set_offset(uint32_t *word, uint64_t to, unsigned size_bits)
{
    bool is_load_or_store = (*word & 0x3b000000) == 0x39000000;
    return is_load_or_store && to % (1U << size_bits) == 0 &&
           set_operand(word, to % BH_PAGE_BYTES >> size_bits, 10, 12);
}

static bool patch_code(struct linker *linker, const struct site *site)
{
    uint32_t *word = word_at(linker, site->address);
    uint64_t to = site->target.address, distance = to - site->address;
    switch (site->type) {
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
        return aim_branch(linker, site);
    case R_AARCH64_CONDBR19:
        return ((*word & 0xff000000) == 0x54000000 || (*word & 0x7e000000) == 0x34000000) &&
               fits(distance, 21) && set_operand(word, distance / WORD_BYTES, 5, 19);
    case R_AARCH64_TSTBR14:
        return (*word & 0x7e000000) == 0x36000000 && fits(distance, 16) &&
               set_operand(word, distance / WORD_BYTES, 5, 14);
    case R_AARCH64_ADR_PREL_PG_HI21:
        if ((*word & 0x9f000000) != (uint32_t)OP_ADRP || !fits(distance, 32))
            return false;
        *word = encode_page(*word % 32, site->address, to);
        return true;
    case R_AARCH64_ADD_ABS_LO12_NC:
        return (*word & 0x7fc00000) == 0x11000000 && set_operand(word, to, 10, 12);
    case R_AARCH64_LDST8_ABS_LO12_NC:
        return set_offset(word, to, 0);
    case R_AARCH64_LDST16_ABS_LO12_NC:
        return set_offset(word, to, 1);
    case R_AARCH64_LDST32_ABS_LO12_NC:
        return set_offset(word, to, 2);
    case R_AARCH64_LDST64_ABS_LO12_NC:
        return set_offset(word, to, 3);
    case R_AARCH64_LDST128_ABS_LO12_NC:
        return set_offset(word, to, 4);
    default:
        return false;
    }
}

static bool patch_data(struct linker *linker, const struct site *site, uint64_t room)
{
    bool is_absolute = site->type == R_AARCH64_ABS64;
    uint64_t value = site->target.address - (is_absolute ? 0 : site->address);
    size_t bytes = site->type == R_AARCH64_PREL32 ? sizeof(uint32_t) : sizeof(uint64_t);
    bool is_known = is_absolute || site->type == R_AARCH64_PREL64 ||
                    (site->type == R_AARCH64_PREL32 && fits(value, 32));
    if (!is_known || bytes > room)
        return false;
    memcpy(memory_at(linker, site->address), &value, bytes);
    return true;
}

static bool apply(struct linker *linker, size_t section_index, const Elf64_Rela *entry)
{
    const struct module_image *module = last_module(linker);
    const Elf64_Shdr *section = &module->object.sections[section_index];
    struct site site = {.address = module->places[section_index] + entry->r_offset,
                        .type = ELF64_R_TYPE(entry->r_info)};
    if (site.type == R_AARCH64_NONE)
        return true;
    if (entry->r_offset >= section->sh_size ||
        ELF64_R_SYM(entry->r_info) >= module->object.symbol_count)
        return false;
    site.target = resolve(linker, &module->object.symbols[ELF64_R_SYM(entry->r_info)]);
    if (site.target.is_runtime_function && entry->r_addend)
        return false;
    bool is_branch = site.type == R_AARCH64_CALL26 || site.type == R_AARCH64_JUMP26;
    if (site.target.is_runtime_function && !is_branch)
        site.target.address = link_pointer_to(linker, site.target.address);
    if (!site.target.address)
        return true;
    site.target.address += (uint64_t)entry->r_addend;
    if (section->sh_flags & SHF_EXECINSTR)
        return site.address % WORD_BYTES == 0 && patch_code(linker, &site);
    return patch_data(linker, &site, section->sh_size - entry->r_offset);
}

void relocate(struct linker *linker)
{
    const struct module_image *module = last_module(linker);
    const struct object *object = &module->object;
    for (size_t index = 0; index < object->section_count; index++) {
        const Elf64_Shdr *table = &object->sections[index];
        if (table->sh_type != SHT_RELA || table->sh_info >= object->section_count ||
            !module->places[table->sh_info])
            continue;
        const Elf64_Rela *entries = (const Elf64_Rela *)(object->file + table->sh_offset);
        for (size_t at = 0; at < table->sh_size / sizeof *entries; at++)
            if (!apply(linker, table->sh_info, &entries[at]))
                refuse(linker, "its relocation of type %u at %s+%#llx cannot be applied",
                       (unsigned)ELF64_R_TYPE(entries[at].r_info),
                       object_section_name(object, &object->sections[table->sh_info]),
                       (unsigned long long)entries[at].r_offset);
    }
}
