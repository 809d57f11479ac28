/* OP-TEE's macros for messages. Each is one line of the kernel's trace, and so is each printf. */
#pragma once
#include <stddef.h>

#define TRACE_ERROR 1
#define TRACE_INFO 2
#define TRACE_DEBUG 3
#define TRACE_FLOW 4

/* The build takes it from CFG_TEE_TA_LOG_LEVEL. */
#ifndef TRACE_LEVEL
#define TRACE_LEVEL TRACE_INFO
#endif

void bh_ta_log(const char *format, ...) __attribute__((format(printf, 1, 2)));
void bh_ta_log_bytes(const void *data, size_t bytes);

#define BH_TA_LOG_AT(level, ...) (TRACE_LEVEL >= (level) ? bh_ta_log(__VA_ARGS__) : (void)0)

#define MSG(...) BH_TA_LOG_AT(TRACE_ERROR, __VA_ARGS__)
#define EMSG(...) BH_TA_LOG_AT(TRACE_ERROR, __VA_ARGS__)
#define IMSG(...) BH_TA_LOG_AT(TRACE_INFO, __VA_ARGS__)
#define DMSG(...) BH_TA_LOG_AT(TRACE_DEBUG, __VA_ARGS__)
#define FMSG(...) BH_TA_LOG_AT(TRACE_FLOW, __VA_ARGS__)
#define MSG_RAW MSG
#define EMSG_RAW EMSG
#define IMSG_RAW IMSG
#define DMSG_RAW DMSG
#define FMSG_RAW FMSG
#define INMSG(...) FMSG("> " __VA_ARGS__)
#define OUTMSG(...) FMSG("< " __VA_ARGS__)
#define DHEXDUMP(data, bytes) (TRACE_LEVEL >= TRACE_DEBUG ? bh_ta_log_bytes(data, bytes) : (void)0)
