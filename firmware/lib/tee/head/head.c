/* The one file that is compiled with each TA, to say what its user_ta_header_defines.h says. */
#include <tee_internal_api.h>
#include <user_ta_header.h>
#include <user_ta_header_defines.h>

#if !defined(TA_UUID) || !defined(TA_FLAGS) || !defined(TA_STACK_SIZE) || !defined(TA_DATA_SIZE)
#error "user_ta_header_defines.h must define TA_UUID, TA_FLAGS, TA_STACK_SIZE and TA_DATA_SIZE"
#endif
#ifndef TA_VERSION
#define TA_VERSION ""
#endif
#ifndef TA_DESCRIPTION
#define TA_DESCRIPTION ""
#endif

#define FLAG(name) (&(const bool){((TA_FLAGS) | TA_FLAG_##name) == (TA_FLAGS)})

/* A struct bh_ta_properties, once the build has put the UUID in the order of its text. */
__attribute__((used, section(".ta_properties"))) static const struct {
    TEE_UUID uuid;
    uint32_t flags, stack_bytes, heap_bytes;
} properties = {TA_UUID, TA_FLAGS, TA_STACK_SIZE, TA_DATA_SIZE};

static const TEE_UUID own_uuid = TA_UUID;

const struct user_ta_property bh_ta_own_properties[] = {
    {"gpd.ta.appID", USER_TA_PROP_TYPE_UUID, &own_uuid},
    {"gpd.ta.singleInstance", USER_TA_PROP_TYPE_BOOL, FLAG(SINGLE_INSTANCE)},
    {"gpd.ta.multiSession", USER_TA_PROP_TYPE_BOOL, FLAG(MULTI_SESSION)},
    {"gpd.ta.instanceKeepAlive", USER_TA_PROP_TYPE_BOOL, FLAG(INSTANCE_KEEP_ALIVE)},
    {"gpd.ta.dataSize", USER_TA_PROP_TYPE_U32, &(const uint32_t){TA_DATA_SIZE}},
    {"gpd.ta.stackSize", USER_TA_PROP_TYPE_U32, &(const uint32_t){TA_STACK_SIZE}},
    {"gpd.ta.version", USER_TA_PROP_TYPE_STRING, TA_VERSION},
    {"gpd.ta.description", USER_TA_PROP_TYPE_STRING, TA_DESCRIPTION},
#ifdef TA_CURRENT_TA_EXT_PROPERTIES
    TA_CURRENT_TA_EXT_PROPERTIES,
#endif
    {0},
};
