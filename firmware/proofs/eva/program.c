/* The ELF parser, on files of any content. Each lies in memory of exactly its size. */
#include "services/loader/program.h"

#include <elf.h>
#include <stdlib.h>

#include "abi/status.h"
#include "prelude.h"

static void parse(uint8_t *file, uint64_t bytes)
{
    struct program program;
    allow_turns(MAX_SEGMENTS);
    if (program_parse(&program, file, bytes) != BH_OK)
        return;
    //@ assert segments_fit_their_array: 0 < program.segment_count <= MAX_SEGMENTS;
}

/* Eva relates no two variables, so it is given one size and one count of headers at a time. */
static void parse_each_count(uint64_t bytes)
{
    uint8_t *file = malloc(bytes);
    make_unknown(file, bytes);
    if (bytes < sizeof(Elf64_Ehdr)) {
        parse(file, bytes);
    } else {
        Elf64_Ehdr *header = (Elf64_Ehdr *)file;
        for (header->e_phnum = 0; header->e_phnum <= MAX_SEGMENTS; header->e_phnum++)
            parse(file, bytes);
        header->e_phnum = (Elf64_Half)any_word();
        if (header->e_phnum > MAX_SEGMENTS)
            parse(file, bytes);
    }
    free(file);
}

int main(void)
{
    const uint64_t sizes[] = {FILE_BYTES};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        parse_each_count(sizes[i]);
    return 0;
}
