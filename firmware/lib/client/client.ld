/* As an enclave, with what musl's start-up looks for. The build defines PROGRAM_START and
 * PROGRAM_END from abi/image.h. */
ENTRY(client_entry)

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
    .init_array : {
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array))
        __init_array_end = .;
    } :constants
    .fini_array : {
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array))
        __fini_array_end = .;
    } :constants
    .thread_local : { *(.tdata*) *(.tbss*) } :constants
    ASSERT(SIZEOF(.thread_local) == 0, "a client has one thread, and no thread-local variables")
    . = ALIGN(4096);
    client_data_start = .;
    .data : { *(.data*) } :data
    .bss : { *(.bss*) *(COMMON) } :data
    client_data_end = .;
    ASSERT(. <= PROGRAM_END, "the client's code, data and heap do not fit below BH_PROGRAM_END")
    /DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) }
}
