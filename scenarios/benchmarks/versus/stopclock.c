/* `stopclock ROW SIDE SEED BYTES PROGRAM [ARGUMENT]...`: times a program from its spawning to its
 * end, with that many bytes of a file as its input. The checksum covers its output, and then the
 * file /tmp/copy if it made one. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "content.h"
#include "sample.h"

#define INPUT_FILE "/tmp/input"
#define OUTPUT_FILE "/tmp/output"
#define COPY_FILE "/tmp/copy"

enum { ROW = 1, SIDE, SEED, BYTES, PROGRAM };

static bool write_input(size_t bytes, uint32_t seed)
{
    uint64_t *words = malloc(bytes);
    int file = open(INPUT_FILE, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (words)
        content_fill(words, bytes, seed);
    bool is_written = words && write(file, words, bytes) == (ssize_t)bytes;
    free(words);
    return close(file) == 0 && is_written;
}

/* The file is removed, so that no later sample can pass on it. */
static uint64_t take_file(uint64_t checksum, const char *path)
{
    struct stat about;
    int file = open(path, O_RDONLY);
    if (file < 0)
        return checksum;
    size_t bytes = fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
    void *data = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    if (data != MAP_FAILED) {
        checksum = content_checksum(checksum, data, bytes);
        munmap(data, bytes);
    }
    close(file);
    unlink(path);
    return checksum;
}

static bool succeeds(char *command[])
{
    pid_t child;
    int status;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, INPUT_FILE, O_RDONLY, 0);
    /* Unless it appends, cat has Linux copy the file, and no byte passes through the program. */
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, OUTPUT_FILE,
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    int error = posix_spawn(&child, command[0], &files, NULL, command, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    return !error && waitpid(child, &status, 0) == child && status == 0;
}

static int fail(char *words[], const char *cause)
{
    printf("failed %s %s %s\n", words[ROW], words[SIDE], cause);
    return EXIT_FAILURE;
}

int main(int count, char *words[])
{
    if (count <= PROGRAM)
        return EXIT_FAILURE;
    uint32_t seed = (uint32_t)strtoul(words[SEED], NULL, 10);
    if (!write_input(strtoul(words[BYTES], NULL, 10), seed))
        return fail(words, "the input could not be written");
    for (int number = 0; number < COMMAND_SAMPLES; number++) {
        usleep(SETTLING_MS * 1000);
        struct sample sample = {.first_tick = tick_now(), .units = 1};
        bool has_succeeded = succeeds(words + PROGRAM);
        sample.last_tick = tick_now();
        sample.checksum = take_file(take_file(seed, OUTPUT_FILE), COPY_FILE);
        if (!has_succeeded)
            return fail(words, "the program did not exit with status 0");
        sample_print(&sample, words[ROW], words[SIDE]);
    }
    return EXIT_SUCCESS;
}
