/* The program's clocks. All run on the kernel's counter: Linux gives only the date, once. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Beyond any time that is needed, and twice it still fits. */
#define FAR_NS (UINT64_C(1) << 62)

/* musl's struct rusage has more at its end. */
enum { LINUX_RUSAGE_BYTES = 144 };

/* What Linux said the date was, no earlier than `asked_ns`. */
void clock_start(uint64_t real_time_ns, uint64_t asked_ns);

/* What to add to bh_now_ns to read it. False for a clock of CPU time, or for none. */
bool clock_offset(int clock, uint64_t *offset_ns);

/* Of a struct timespec, up to FAR_NS. False if it is not a valid one. */
bool ns_from_timespec(struct timespec time, uint64_t *ns);
struct timespec timespec_from_ns(uint64_t ns);

/* From the program's struct timespec, to the time of bh_now_ns. */
int read_deadline(uint64_t *deadline_ns, uint64_t address, int clock, bool is_absolute);

/* CPU time is the time for which any thread is awake. */
void count_awake(int change, uint64_t now_ns);
bool is_any_awake(void);
uint64_t process_time_ns(void);

/* An ELF image for AT_SYSINFO_EHDR, by which the C library reads a clock with no system call. */
const void *clock_library(void);
