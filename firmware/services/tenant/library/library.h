/* What the parts of the library share. A TA holds numbers, which mean something only in its own
 * list of handles, and each of its pointers is checked before anything is changed or allocated. */
#pragma once
#include "lib/tee/calls.h"
#include "lib/tee/include/tee_api_types.h"
#include "services/tenant/os.h"

/* lib/tee/calls.h has the arguments. */
typedef TEE_Result call_handler(const uint64_t x[8]);

/* The TA whose call this is. */
extern struct app *caller;

/* A panic, which leaves the call at once. So it comes before all that would have to be undone. */
_Noreturn void refuse(const char *what_it_did);

static inline void require(bool holds, const char *what_it_did)
{
    if (!holds)
        refuse(what_it_did);
}

/* The caller's memory. These refuse what is not. */
const uint8_t *readable(uint64_t address, uint64_t bytes);
uint8_t *writable(uint64_t address, uint64_t bytes);

/* Memory that a result goes to, and the word that has its room and gets its size. */
struct output {
    uint64_t address, room;
    uint8_t *size;
};

struct output output_at(const uint64_t x[2]);

/* Tells the TA the size. NULL if there is too little room. */
uint8_t *output_claim(const struct output *output, uint64_t bytes);

struct attribute {
    uint32_t id, value[2];
    const uint8_t *data; /* for a value, that */
    size_t bytes;
};

struct attributes {
    size_t count;
    struct attribute each[TEE_MAX_ATTRIBUTES];
};

void attributes_at(struct attributes *attributes, const uint64_t x[2]);

/* Or NULL. */
const struct attribute *attribute_find(const struct attributes *attributes, uint32_t id);

struct handle_kind {
    const char *misuse;
    size_t bytes;
    void (*release)(void *whole); /* what it holds, if anything */
};

/* The start of all that a TA has a handle to. */
struct handle {
    struct handle *next;
    uint64_t number;
    const struct handle_kind *kind;
};

/* Zeroed, or NULL. */
void *handle_new(const struct handle_kind *kind);
void *handle_find(const struct handle_kind *kind, uint64_t number);
void handle_free(void *whole);

/* Where a new handle goes. It holds none until `handle_give`. */
uint8_t *handle_place(uint64_t address);
TEE_Result handle_give(uint8_t *place, const void *whole);

/* For Mbed TLS's `f_rng`. It fails once a cancellation is overdue, which ends a long search. */
int library_random(void *unused, unsigned char *data, size_t bytes);

/* The result for one of Mbed TLS's errors, which is `otherwise` unless memory ran out. */
TEE_Result result_of(int error, TEE_Result otherwise);

/* memory.c: gives back the pages that calloc no longer uses. */
void memory_trim(void);
