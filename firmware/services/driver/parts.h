/* The parts of the runtime, as `main` starts them. Each gives up on a failure. */
#pragma once
#include "services/driver/module/link.h"
#include "services/driver/runtime.h"

extern struct linker linker;

void map_secure(uint64_t address, size_t bytes, const char *what);

void modules_load(void);
void modules_init(void);
void heap_init(void);
void bus_init(void);
void twin_link_init(void);

/* From here on the calling thread's faults are explained. It goes on in `then`. */
_Noreturn void faults_catch(void (*then)(void));

_Noreturn void chores_run(void);
_Noreturn void watchdog_run(void);
