/* Where entry.S finds its parts of a struct thread. */
#pragma once

#define THREAD_VECTORS 288
#define THREAD_FPSR (THREAD_VECTORS + 512)
#define THREAD_POINTER (THREAD_FPSR + 8)
#define THREAD_OWN_POINTER 1072
