/* What the parts of a TA's runtime share. It is built once for each width of bh_tee_size. */
#pragma once
#include <tee_internal_api.h>
#include <user_ta_header.h>

#include "abi/tee_app.h"
#include "lib/tee/calls.h"

/* The C library's names give way to a TA that has its own. */
#define REPLACEABLE __attribute__((weak))

/* Of the entry point that is running. */
extern const struct bh_ta_entry *bh_ta_entry;
extern bool bh_ta_is_masked;

/* From head/head.c. One with no name ends it. */
extern const struct user_ta_property bh_ta_own_properties[];

void bh_ta_start_heap(size_t bytes);

/* A panic, with its cause in the log. */
_Noreturn void bh_ta_fail(const char *cause);

static inline uint64_t os_call(uint64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                               uint64_t e, uint64_t f, uint64_t g, uint64_t h)
{
    register uint64_t x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register uint64_t x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    register uint64_t x6 __asm__("x6") = g, x7 __asm__("x7") = h, x8 __asm__("x8") = number;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x6), "r"(x7), "r"(x8)
                     : "memory");
    return x0;
}

#define CALL_WITH(number, a, b, c, d, e, f, g, h, ...)                                             \
    os_call(number, (uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d), (uint64_t)(e),     \
            (uint64_t)(f), (uint64_t)(g), (uint64_t)(h))

/* With up to eight arguments, which are numbers or pointers. */
#define CALL(...) CALL_WITH(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0)

/* For a call whose second and third arguments are an `out`. */
#define CALL_OUT(number, handle, out, out_bytes, ...)                                              \
    ({                                                                                             \
        uint64_t bytes_ = *(out_bytes);                                                            \
        TEE_Result result_ = CALL(number, handle, out, &bytes_, __VA_ARGS__);                      \
        *(out_bytes) = (bh_tee_size)bytes_;                                                        \
        result_;                                                                                   \
    })

/* Returns `to`. */
const struct tee_attribute *bh_ta_attributes(struct tee_attribute to[TEE_MAX_ATTRIBUTES],
                                             const TEE_Attribute *from, uint32_t count);

/* The two arguments for them. The OS refuses too many. */
#define ATTRIBUTES(from, count)                                                                    \
    bh_ta_attributes((struct tee_attribute[TEE_MAX_ATTRIBUTES]){0}, from, count), count

/* Between a TEE_UUID and the order of its text, either way. */
static inline void uuid_turn(void *to, const void *from)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t index = 0; index < sizeof order; index++)
        ((uint8_t *)to)[index] = ((const uint8_t *)from)[order[index]];
}
