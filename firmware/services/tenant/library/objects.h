/* Objects. A transient one has its own key. A persistent one is a handle to a stored object, which
 * all the instances of a TA that have it open share. */
#pragma once
#include "key.h"
#include "library.h"

struct object {
    struct handle handle;
    struct key *key, own;
    struct stored *stored; /* NULL: it is transient */
    struct object *next_open;
    uint32_t flags, position;
};

extern const struct handle_kind object_kind;

/* These refuse any other. */
struct object *object_filled(uint64_t number);
struct key *object_empty_key(uint64_t number);

call_handler on_object_info, on_object_restrict, on_object_buffer, on_object_value, on_object_close,
    on_object_allocate, on_object_free, on_object_reset, on_object_populate, on_object_copy,
    on_object_generate;

/* storage.c */
uint32_t stored_data_bytes(const struct stored *stored);
TEE_Result stored_restrict(struct stored *stored, uint32_t usage);
void stored_close(struct object *object);

call_handler on_storage_open, on_storage_create, on_storage_delete, on_storage_rename,
    on_storage_read, on_storage_write, on_storage_truncate, on_storage_seek;

/* listing.c */
call_handler on_list_allocate, on_list_free, on_list_reset, on_list_start, on_list_next;
