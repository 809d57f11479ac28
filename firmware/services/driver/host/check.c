/* Runs the enclave's linker on the host, and prints what it finds, a line each.
 *
 *     check VERMAGIC MASKS_INTERRUPTS EXPORTS MODULE...
 *
 * EXPORTS has a line for each: its name, its enum export_kind and its version. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/image.h"
#include "services/driver/module/link.h"

enum { MOST_EXPORTS = 1024, LINE_BYTES = 256 };

static struct export exports[MOST_EXPORTS];
static _Alignas(BH_MODULE_ALIGN) uint8_t payload[BH_MAX_PAYLOAD_BYTES + 1];
static _Alignas(BH_PAGE_BYTES) uint8_t memory[ZONES_END - TEXT_START];

static void say(const char *what, const char *text)
{
    printf("%s ", what);
    for (; *text; text++)
        putchar(isprint((unsigned char)*text) ? *text : '?');
    putchar('\n');
}

static void imports(const char *name, enum import_kind kind)
{
    static const char *const kinds[] = {"served", "redirected", "linked", "missing"};
    say(kinds[kind], name);
}

static void refuses(const char *module, const char *reason)
{
    say("refusal", reason);
}

static FILE *open_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    return file;
}

static size_t read_exports(const char *path)
{
    FILE *file = open_file(path);
    size_t count = 0;
    for (char line[LINE_BYTES]; count < MOST_EXPORTS && fgets(line, sizeof line, file); count++) {
        char *rest = line + strcspn(line, " ");
        exports[count].name = strndup(line, (size_t)(rest - line));
        exports[count].address = BH_PROGRAM_START + count * 16;
        exports[count].kind = (enum export_kind)strtoul(rest, &rest, 0);
        exports[count].crc = (uint32_t)strtoul(rest, NULL, 0);
    }
    fclose(file);
    return count;
}

int main(int count, char **arguments)
{
    enum { FIRST_MODULE = 4 };
    static struct linker linker;
    if (count <= FIRST_MODULE)
        return EXIT_FAILURE;
    linker = (struct linker){
        .memory = memory,
        .imports = imports,
        .refuses = refuses,
        .exports = exports,
        .export_count = read_exports(arguments[3]),
        .vermagic = arguments[1],
        .masks_interrupts = arguments[2][0] == '1',
    };
    size_t used = 0;
    for (int index = FIRST_MODULE; index < count; index++) {
        FILE *file = open_file(arguments[index]);
        size_t bytes = fread(payload + used, 1, sizeof payload - used, file);
        fclose(file);
        bool is_module = used + bytes <= BH_MAX_PAYLOAD_BYTES;
        if (is_module)
            is_module = link_module(&linker, payload + used, bytes);
        else
            refuses("", "it is too large for an enclave's payload");
        if (is_module) {
            const struct module_image *module = &linker.modules[linker.module_count - 1];
            printf("rewritten %u %u\n", module->task_reads, module->maskings);
            say("module", module->name);
            used += (bytes + BH_MODULE_ALIGN - 1) / BH_MODULE_ALIGN * BH_MODULE_ALIGN;
        } else {
            say("other", "");
        }
    }
    return EXIT_SUCCESS;
}
