/* The steps of link_module, and what they share. Each works on the linker's last module. */
#pragma once
#include <string.h>

#include "link.h"

enum { WORD_BYTES = 4, ADDRESS_PAGE_BITS = 12 };

enum opcode {
    OP_B = 0x14000000,
    OP_ADR = 0x10000000,
    OP_ADD_IMMEDIATE = (int)0x91000000,
    OP_ADRP = (int)0x90000000,
    OP_BL = (int)0x94000000,
};

/* Scratch at any call or return, by the calling convention. */
enum { IP0 = 16, LINK_REGISTER = 30 };

struct target {
    uint64_t address; /* 0: there is none, and the module has been refused for it */
    bool is_runtime_function;
};

void refuse(struct linker *linker, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed bytes. 0, and a refusal, if there is no room. */
uint64_t zone_take(struct linker *linker, enum zone_name zone, uint64_t bytes, uint64_t align);

bool is_in_text(const struct linker *linker, uint64_t address);

void check_imports(struct linker *linker);
struct target resolve(struct linker *linker, const Elf64_Sym *symbol);
void relocate(struct linker *linker);

/* Checks each instruction of a placed and relocated section, and rewrites those that need it. */
void screen(struct linker *linker, uint64_t start, uint64_t bytes, bool has_alternatives);

static inline struct module_image *last_module(struct linker *linker)
{
    return &linker->modules[linker->module_count - 1];
}

static inline uint8_t *memory_at(const struct linker *linker, uint64_t address)
{
    return linker->memory + (address - TEXT_START);
}

static inline uint32_t *word_at(const struct linker *linker, uint64_t address)
{
    return (uint32_t *)memory_at(linker, address);
}

static inline uint8_t *mark_of(const struct linker *linker, uint64_t address)
{
    return memory_at(linker, MARKS_START + (address - TEXT_START) / WORD_BYTES);
}

static inline uint32_t encode_branch(uint32_t opcode, uint64_t from, uint64_t to)
{
    return opcode | (uint32_t)((to - from) / WORD_BYTES & 0x3ffffff);
}

/* ADR takes bytes, and ADRP pages. */
static inline uint32_t encode_address(uint32_t opcode, unsigned destination, uint64_t distance)
{
    return opcode | (uint32_t)((distance & 3) << 29 | (distance >> 2 & 0x7ffff) << 5) | destination;
}

static inline uint32_t encode_page(unsigned destination, uint64_t from, uint64_t to)
{
    uint64_t pages = (to >> ADDRESS_PAGE_BITS) - (from >> ADDRESS_PAGE_BITS);
    return encode_address(OP_ADRP, destination, pages);
}
