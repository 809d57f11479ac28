/* `referee SCRIPT`: gives each program its turn on a quiet Linux. A line of the script is
 *
 *     ROUND SIDE CORE_1 WORK COMMAND...
 *
 * CORE_1 is `online`, `offline` or `absent`. WORK is `calls`, or the name of another row. The
 * referee prints "turn ROUND SIDE", and then come the lines that turn.h describes. */
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../blocks.h"
#include "../turn.h"

#include "stage.h"

enum { ROUND, SIDE, CORE_1, WORK, COMMAND, MOST_WORDS = 48 };

/* Its exit status, or -1. */
static int run(char *command[])
{
    pid_t child;
    int status;
    if (posix_spawn(&child, command[0], NULL, NULL, command, (char *[]){NULL}) != 0 ||
        waitpid(child, &status, 0) != child)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void time_start_up(char *command[])
{
    char line[LINE_BYTES];
    struct turn turn = {.row = "start-up", .units = 1};
    for (int sample = WARM_UP; sample < SAMPLES_A_TURN && !turn.wrong; sample++) {
        expect(&turn, stage_quiet(), "Linux stayed busy after the program had ended");
        sample_begin(&turn);
        int status = run(command);
        sample_end(&turn, sample);
        expect(&turn, status == NOTHING_STATUS, "the program did not give its exit status");
    }
    turn_line(&turn, line);
    fputs(line, stdout);
}

static void supervise(const char *work, char *command[])
{
    pid_t client = is_row(work, "tcp-server") ? stage_client() : 0;
    int status = run(command);
    if (client > 0) {
        kill(client, SIGKILL);
        waitpid(client, NULL, 0);
    }
    if (status)
        printf("failed %s with status %d\n", command[0], status);
    if (is_row(work, "write-file") && !stage_take_sink())
        printf("wrong %s the file does not hold what was written\n", work);
}

/* Why the rounds cannot go on, or NULL. */
static const char *give_turn(char *line)
{
    char *words[MOST_WORDS + 1] = {0}, *rest = NULL;
    for (unsigned i = 0; i < MOST_WORDS; i++)
        words[i] = strtok_r(i ? NULL : line, " \n", &rest);
    if (!words[COMMAND])
        return "a line of the script is too short";
    printf("turn %s %s\n", words[ROUND], words[SIDE]);
    if (strcmp(words[CORE_1], "absent") != 0 &&
        !stage_second_core(strcmp(words[CORE_1], "online") == 0))
        return "Linux could not switch core 1";
    if (!stage_quiet())
        return "Linux stayed busy after the last turn";
    if (strcmp(words[WORK], "start-up") == 0)
        time_start_up(words + COMMAND);
    else
        supervise(words[WORK], words + COMMAND);
    return NULL;
}

int main(int count, char *words[])
{
    char line[512];
    setvbuf(stdout, NULL, _IOLBF, 0);
    FILE *script = count == 2 ? fopen(words[1], "re") : NULL;
    const char *trouble = script && stage_prepare() ? NULL : "the files could not be prepared";
    while (!trouble && fgets(line, sizeof line, script))
        trouble = give_turn(line);
    if (trouble)
        printf("stopped %s\n", trouble);
    if (script)
        fclose(script);
    return trouble ? EXIT_FAILURE : EXIT_SUCCESS;
}
