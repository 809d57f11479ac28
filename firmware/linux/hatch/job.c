#include "job.h"

#include <err.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PIPE_BYTES = 256 << 10, CANNOT_RUN = 127 };

/* The user's own terminal has done the echo and the editing, and will end the lines. */
static void open_terminal(const struct hatch *hatch, int *ours, int *theirs)
{
    struct termios modes = {.c_cflag = CS8 | CREAD | B38400, .c_lflag = ICANON};
    modes.c_cc[VEOF] = HATCH_END_OF_LINE;
    struct winsize size = {.ws_row = hatch->rows, .ws_col = hatch->columns};
    if (openpty(ours, theirs, NULL, &modes, &size) < 0)
        err(1, "openpty");
}

static void open_pipe(int *reading, int *writing)
{
    int ends[2];
    if (pipe(ends) < 0)
        err(1, "pipe");
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    *reading = ends[0];
    *writing = ends[1];
}

static char *take_text(char **text)
{
    char *taken = *text;
    *text += strlen(taken) + 1;
    return taken;
}

static char **take_list(char **text, uint32_t count)
{
    char **list = calloc(count + (size_t)1, sizeof *list);
    if (!list)
        err(CANNOT_RUN, "calloc");
    for (uint32_t index = 0; index < count; index++)
        list[index] = take_text(text);
    return list;
}

_Noreturn static void become(struct hatch *hatch, const int theirs[HATCH_STREAMS])
{
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    for (int stream = 0; stream < HATCH_STREAMS; stream++)
        dup2(theirs[stream], stream);
    syscall(SYS_close_range, HATCH_STREAMS, ~0U, 0);
    char *text = (char *)hatch->text, *folder = take_text(&text), *path = take_text(&text);
    char **arguments = take_list(&text, hatch->argument_count);
    char **variables = take_list(&text, hatch->variable_count);
    if (chdir(folder) < 0)
        err(CANNOT_RUN, "%s", folder);
    execve(path, arguments, variables);
    err(CANNOT_RUN, "%s", path);
}

pid_t job_start(struct hatch *hatch, int ends[HATCH_STREAMS])
{
    int theirs[HATCH_STREAMS];
    for (int stream = 0; stream < HATCH_STREAMS; stream++) {
        if (stream == STDERR_FILENO && hatch->is_merged) {
            ends[stream] = -1;
            theirs[stream] = dup(theirs[STDOUT_FILENO]);
        } else if (hatch->terminals >> stream & 1) {
            open_terminal(hatch, &ends[stream], &theirs[stream]);
        } else if (stream == STDIN_FILENO) {
            open_pipe(&theirs[stream], &ends[stream]);
        } else {
            open_pipe(&ends[stream], &theirs[stream]);
        }
    }
    pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    if (child == 0)
        become(hatch, theirs);
    for (int stream = 0; stream < HATCH_STREAMS; stream++) {
        close(theirs[stream]);
        if (ends[stream] >= 0)
            fcntl(ends[stream], F_SETFL, O_NONBLOCK);
    }
    return child;
}
