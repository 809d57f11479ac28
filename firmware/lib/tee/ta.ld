/* As an enclave, with constructors and the section that the build reads. */
ENTRY(bh_ta_start)

PHDRS {
    text PT_LOAD FLAGS(5);
    constants PT_LOAD FLAGS(4);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = PROGRAM_START;
    .text : { *(.text*) } :text
    . = ALIGN(4096);
    .rodata : {
        *(.rodata*) *(.data.rel.ro*) *(.got*)
        . = ALIGN(8);
        bh_ta_constructors = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        bh_ta_constructors_end = .;
    } :constants
    . = ALIGN(4096);
    .data : { *(.data*) } :data
    .tls : { *(.tdata*) *(.tbss*) } :data
    .bss : { *(.bss*) *(COMMON) } :data
    ASSERT(. <= PROGRAM_END, "the TA's code and data do not fit below BH_PROGRAM_END")
    ASSERT(SIZEOF(.tls) == 0, "a TA has one thread, and no thread-local variables")
    .ta_properties 0 (INFO) : { KEEP(*(.ta_properties)) }
    /DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) }
}
