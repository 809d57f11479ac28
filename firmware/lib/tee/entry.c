/* Where the OS enters a TA. */
#include "lib/enclave/thread.h"
#include "runtime.h"

_Static_assert(sizeof(TEE_Param) == sizeof(struct bh_ta_parameter), "they are used where they lie");

/* From ta.ld. */
extern void (*const bh_ta_constructors[])(void), (*const bh_ta_constructors_end[])(void);

const struct bh_ta_entry *bh_ta_entry;
bool bh_ta_is_masked;

static TEE_Result create(const struct bh_ta_entry *entry)
{
    static struct thread_block block;
    thread_block_use(&block, NULL);
    bh_ta_start_heap(entry->heap_bytes);
    for (void (*const *each)(void) = bh_ta_constructors; each != bh_ta_constructors_end; each++)
        (*each)();
    return TA_CreateEntryPoint();
}

_Noreturn void bh_ta_start(struct bh_ta_entry *entry)
{
    TEE_Param *parameters = (TEE_Param *)entry->parameters;
    void **context = (void **)&entry->context;
    TEE_Result result = TEE_SUCCESS;
    bh_ta_entry = entry;
    bh_ta_is_masked = true;
    if (entry->event == BH_TA_INVOKE)
        result = TA_InvokeCommandEntryPoint(*context, entry->command, entry->types, parameters);
    else if (entry->event == BH_TA_OPEN)
        result = TA_OpenSessionEntryPoint(entry->types, parameters, context);
    else if (entry->event == BH_TA_CLOSE)
        TA_CloseSessionEntryPoint(*context);
    else if (entry->event == BH_TA_CREATE)
        result = create(entry);
    else
        TA_DestroyEntryPoint();
    CALL(BH_TA_RETURN, result);
    __builtin_unreachable();
}
