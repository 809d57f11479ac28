/* posix_spawn, vfork, system and popen. The argument is the path of the program `ending`. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "check.h"

static volatile sig_atomic_t endings;

static void note(int number)
{
    endings += number == SIGCHLD;
}

static int status_of(pid_t child)
{
    int status = -1;
    return waitpid(child, &status, 0) == child ? status : -1;
}

static bool says(int fd, const char *expected)
{
    char text[100] = {0};
    size_t bytes = 0;
    for (ssize_t got; (got = read(fd, text + bytes, sizeof text - 1 - bytes)) > 0;)
        bytes += (size_t)got;
    return close(fd) == 0 && strcmp(text, expected) == 0;
}

static pid_t shell(char *line, const posix_spawn_file_actions_t *actions,
                   const posix_spawnattr_t *attributes)
{
    pid_t child;
    char *arguments[] = {"sh", "-c", line, NULL}, *variables[] = {"WORD=two words", NULL};
    return posix_spawn(&child, "/bin/sh", actions, attributes, arguments, variables) ? -1 : child;
}

static void actions(void)
{
    int ends[2], kept = open("/dev/null", O_RDONLY | O_CLOEXEC);
    posix_spawn_file_actions_t steps;
    CHECK(pipe2(ends, O_CLOEXEC) == 0 && dup3(kept, 9, O_CLOEXEC) == 9 && dup2(kept, 8) == 8);
    posix_spawn_file_actions_init(&steps);
    posix_spawn_file_actions_adddup2(&steps, ends[1], 1);
    posix_spawn_file_actions_addchdir_np(&steps, "/tmp");
    posix_spawn_file_actions_addopen(&steps, 5, "spawned", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = shell("echo $WORD; pwd; echo five >&5; cd /proc/$$/fd; ls -d 8 9 2>&-; exit 3",
                        &steps, NULL);
    CHECK(child > 0 && close(ends[1]) == 0 && says(ends[0], "two words\n/tmp\n8\n"));
    CHECK(status_of(child) == 3 << 8 && says(open("/tmp/spawned", O_RDONLY), "five\n"));
    char folder[100];
    CHECK(getcwd(folder, sizeof folder) && strcmp(folder, "/tmp") != 0);

    char *arguments[] = {"absent", NULL};
    CHECK(posix_spawn(&child, "/absent", NULL, NULL, arguments, environ) == ENOENT);
    CHECK(posix_spawn(&child, "/tmp/spawned", NULL, NULL, arguments, environ) == EACCES);
    posix_spawn_file_actions_addopen(&steps, 6, "/absent", O_RDONLY, 0);
    CHECK(shell("true", &steps, NULL) == -1);
    FAILS(wait(NULL), ECHILD);
}

static void signals(void)
{
    posix_spawnattr_t attributes;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &set);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    signal(SIGTERM, SIG_IGN);
    CHECK(status_of(shell("kill $$; exit 4", NULL, NULL)) == 4 << 8);

    sleep_ms(50); /* In an enclave, that child's SIGCHLD can come after the wait for it. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART}, NULL);
    pid_t child = shell("exec sleep 100", NULL, &attributes);
    siginfo_t info = {0};
    CHECK(waitpid(child, NULL, WNOHANG) == 0 && getpgid(child) == child);
    CHECK(kill(child, SIGTERM) == 0 && waitid(P_PID, (id_t)child, &info, WEXITED) == 0);
    CHECK(info.si_pid == child && info.si_code == CLD_KILLED && info.si_status == SIGTERM);
    for (int tries = 0; tries < 200 && !endings; tries++)
        sleep_ms(10);
    CHECK(endings == 1 && signal(SIGTERM, SIG_DFL) == SIG_IGN);
}

// NOLINTBEGIN(cert-env33-c,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
static void shorthands(void)
{
    CHECK(system("echo from the shell; exit 5") == 5 << 8);
    char line[20] = {0};
    FILE *stream = popen("echo one; echo two", "r");
    CHECK(fread(line, 1, sizeof line, stream) == 8 && pclose(stream) == 0);
    stream = popen("tr a-z A-Z", "w");
    CHECK(fputs(line, stream) >= 0 && pclose(stream) == 0);

#ifdef __GLIBC__ /* In musl 1.2.3, vfork on arm64 is a fork. */
    pid_t child = vfork();
    if (!child)
        _exit(6);
    CHECK(status_of(child) == 6 << 8);
    child = vfork();
    if (!child) {
        execlp("echo", "echo", "after vfork", NULL);
        _exit(127);
    }
    CHECK(status_of(child) == 0);
#endif
}
// NOLINTEND(cert-env33-c,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

int main(int argc, char **argv)
{
    actions();
    signals();
    shorthands();
    pid_t child;
    char *arguments[] = {"ending", "return", NULL};
    CHECK(argc == 2 && posix_spawn(&child, argv[1], NULL, NULL, arguments, environ) == 0 &&
          status_of(child) == 7 << 8);
    return finish();
}
