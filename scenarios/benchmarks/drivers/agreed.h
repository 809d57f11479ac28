/* What the drivers' benchmarks and the harness agree on. */
#pragma once

enum {
    READS = 200,         /* of each field */
    NOTE_TAKEN = 0x2000, /* the witness has a sample of this sequence number */
    NOTE_VALUE = 0x2100, /* plus a place in it: the value there, in thousandths */
};
