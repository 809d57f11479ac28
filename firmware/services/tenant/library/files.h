/* The calling TA's files, which Linux keeps. Whether a file is there is Linux's word. */
#pragma once
#include "library.h"
#include "sealed.h"

struct file_name {
    char digits[SEALED_NAME_DIGITS + 1];
};

bool is_private_storage(uint64_t storage);

struct file_name file_name_of(const struct object_id *id);

/* The one that comes before all of the TA's. */
struct file_name file_name_first(void);

/* Each gives TEE_ERROR_ITEM_NOT_FOUND where there is no such file. */
TEE_Result file_next(struct file_name *name);
TEE_Result file_find(const struct file_name *name);
TEE_Result file_remove(const struct file_name *name);

/* The record points into `file`, which the caller frees whatever the result. */
TEE_Result file_read(const struct file_name *name, struct record *record, uint8_t **file);

/* All of it, or none. */
TEE_Result file_write(const struct record *record);
