/* Address spaces. A space pays for its own tables and pages, never maps a page both writable and
 * executable, and is taken apart in bounded steps. Only the enclave that runs in a space, one call
 * at a time, or the loader that is building it, changes it. A translation is gone from every core
 * before its page is used again. */
#pragma once
#include "kernel/core/partition.h"

enum { SPACE_LEVELS = 3, SPACE_ADDRESS_BITS = 39 };

/* An address that came from a caller, and that the kernel must not follow. */
typedef struct {
    uint64_t value;
} user_addr;

struct space {
    struct account *payer;
    uint64_t *root;
    uint32_t pages; /* charged to the payer, tables included */
    uint16_t asid;
    /* How far space_destroy_step has come. */
    uint8_t depth;
    uint16_t index[SPACE_LEVELS];
    uint64_t *table[SPACE_LEVELS];
};

void spaces_init(void);

/* NULL at the quota. */
struct space *space_create(struct account *payer);

/* From fenced RAM while the payer has any, unless the access rules that out. */
int space_map_new(struct space *space, user_addr address, uint64_t access);

/* For a page that outlives the space, and that someone else pays for. */
int space_map_borrowed(struct space *space, user_addr address, const void *page, uint64_t access);

/* The same for one of a tenant's donation, which is not secure, and so never holds code. */
int space_map_donated(struct space *space, user_addr address, const void *page, uint64_t access);

/* Shares a page of a space that never changes, or if it is writable, makes the donated `copy` of it
 * and returns 1. BH_E_EMPTY if there is no such page. */
int space_clone_page(const struct space *from, struct space *to, user_addr address, void *copy);

/* A last-level table that is someone else's to fill and to free. The space passes over all that it
 * maps. After unlinking, the caller drops the space's translations. */
int space_link_table(struct space *space, user_addr address, const uint64_t *table);
void space_unlink_table(struct space *space, user_addr address);

int space_unmap(struct space *space, user_addr address);

/* Neither applies to a borrowed page. */
int space_protect(struct space *space, user_addr address, uint64_t access);
int space_move(struct space *space, user_addr source, user_addr address);

/* Moves a page between two spaces of one payer. */
int space_give(struct space *from, user_addr source, struct space *to, user_addr address,
               uint64_t access);

/* The same space at another account's cost. NULL, and no change, if it does not fit there. */
struct space *space_hand_over(struct space *space, struct account *payer);

/* The kernel's view of the byte, or NULL unless it is mapped with that access. */
void *space_resolve(const struct space *space, user_addr address, enum bh_access access);

/* True once the space is gone. */
bool space_destroy_step(struct space *space);

/* The same through its owner's pointer, which ends up NULL. False if it already was. */
bool space_destroy_some(struct space **space);
