/* A flat binary whose first byte is its entry. The stack lies below the data, over a guard. */
ENTRY(loader_start)

PHDRS {
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS {
    . = PROGRAM_START;
    .text : { KEEP(*(.text.start)) *(.text*) *(.rodata*) *(.data.rel.ro*) *(.got*) } :text
    data_image = ALIGN(64);
    stack_start = ALIGN(4096) + 0x10000;
    . = stack_start + 0x4000;
    .data : AT(data_image) { data_start = .; *(.data*) data_end = .; } :data
    .bss (NOLOAD) : { *(.bss*) *(COMMON) } :data
    writable_end = .;
    /DISCARD/ : { *(.eh_frame*) *(.note*) *(.comment) }
}
