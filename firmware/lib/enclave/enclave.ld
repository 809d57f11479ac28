/* The build defines PROGRAM_START and PROGRAM_END from abi/image.h. */
ENTRY(enclave_start)

PHDRS {
    text PT_LOAD FLAGS(5);
    constants PT_LOAD FLAGS(4);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = PROGRAM_START;
    .text : { *(.text*) } :text
    . = ALIGN(4096);
    .rodata : { *(.rodata*) *(.data.rel.ro*) *(.got*) } :constants
    . = ALIGN(4096);
    .data : { *(.data*) } :data
    .bss : { *(.bss*) *(COMMON) } :data
    ASSERT(. <= PROGRAM_END, "the program's code and data do not fit below BH_PROGRAM_END")
    /DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) }
}
