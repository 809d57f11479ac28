/* Shows what it was started with, copies its input, and then does as its first argument says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void copy(FILE *from)
{
    static char piece[1 << 16];
    for (size_t bytes; (bytes = fread(piece, 1, sizeof piece, from));)
        if (fwrite(piece, 1, bytes, stdout) != bytes)
            abort();
}

int main(int count, char *words[])
{
    for (int i = 0; i < count; i++)
        fprintf(stderr, "<%s>", words[i]);
    for (char **variable = environ; *variable; variable++)
        fprintf(stderr, "[%s]", *variable);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    fprintf(stderr, " %s\n", child < 0 ? "enclave" : "process");
    for (int i = 2; i < count; i++) {
        FILE *file = fopen(words[i], "rb");
        if (file) {
            copy(file);
            fclose(file);
        }
    }
    copy(stdin);
    fflush(stdout);
    if (count > 1 && strcmp(words[1], "fault") == 0)
        __builtin_trap();
    return count > 1 ? (int)strtol(words[1], NULL, 10) : 0;
}
