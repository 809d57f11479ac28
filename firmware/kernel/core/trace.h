/* Writes the trace. A full ring drops the new record and counts it; nothing ever waits. */
#pragma once
#include "abi/trace.h"
#include "kernel/core/partition.h"

void trace_init(void);

void trace(const struct partition *partition, uint8_t program, enum bh_event event, uint32_t a,
           uint64_t b, uint64_t c);

/* The same, inlined. */
void trace_quickly(const struct partition *partition, uint8_t program, enum bh_event event,
                   uint32_t a, uint64_t b, uint64_t c);

/* `bytes` is at most BH_LOG_BYTES. */
void trace_line(const struct partition *partition, uint8_t program, const char *text, size_t bytes);
