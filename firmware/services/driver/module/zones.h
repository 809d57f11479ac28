/* Where a driver's modules lie in its enclave. The gate's assembly reads this too.
 *
 * No zone uses its last page, so each has a guard. The marks are a byte for each word of text. */
#pragma once

#define TEXT_START 0x400000
#define STUBS_START 0x480000
#define MARKS_START 0x4c0000
#define CONSTANTS_START 0x4e1000
#define DATA_START 0x560000
#define ZONES_END 0x5e0000

#define MARK_ENTRY 1  /* a function starts here */
#define MARK_RETURN 2 /* a call returns here */
#define MARK_LINKED 4 /* a branch that the linker has aimed outside the text */
