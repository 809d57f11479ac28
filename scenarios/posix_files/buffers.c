/* What read-ahead and write-behind must not change. The first argument chooses. */
#include <pthread.h>
#include <sys/stat.h>

#include "show.h"

static char block[150000];

static unsigned draw(unsigned limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(state >> 33) % limit;
}

/* Runs of reads and of writes on one file, through five descriptors, with other calls between. */
static int shuffle(void)
{
    int files[5] = {MUST(open("f", O_RDWR | O_CREAT, 0600)), MUST(dup(3)), MUST(open("f", O_RDWR)),
                    MUST(open("f", O_RDWR | O_APPEND)), MUST(open("g", O_RDWR | O_CREAT, 0600))};
    uint64_t hash = 0;
    for (int round = 1; round <= 400; round++) {
        int file = files[draw(5)];
        unsigned action = draw(12), most = draw(20) ? 300 : 20000;
        struct stat status;
        long result = 0;
        for (unsigned run = action < 8 ? 1 + draw(6) : 0; run; run--) {
            size_t bytes = 1 + draw(most);
            memset(block, round + (int)run, bytes);
            result = action < 4 ? read(file, block, bytes) : write(file, block, bytes);
            hash = hash_of(hash + (uint64_t)result, block, action < 4 ? result : 0);
        }
        if (action == 8)
            result = lseek(file, 0, SEEK_CUR);
        if (action == 9)
            result = lseek(file, draw(3000), SEEK_SET);
        if (action == 10)
            result = stat("f", &status) + status.st_size;
        if (action == 11)
            result = draw(4) ? pwrite(file, "!", 1, draw(3000)) : ftruncate(file, draw(6000));
        hash = hash * 31 + (uint64_t)result;
        if (round % 40 == 0)
            SHOW(hash >> 1);
    }
    return 0;
}

/* Leaves the rest of its input to whoever comes next. */
static int nibble(void)
{
    for (int i = 0; i < 12; i++)
        MUST(write(1, block, (size_t)MUST(read(0, block, 3))));
    return 0;
}

static int alternate(void)
{
    for (int i = 0; i < 120; i++)
        dprintf(i % 7 < 3 ? 1 : 2, "%d ", i);
    return 0;
}

/* Another process rewrites the file, and says so on standard input. */
static int reread(void)
{
    int file = MUST(open("f", O_RDONLY));
    for (int i = 0; i < 8; i++)
        MUST(read(file, block, 2));
    MUST(write(1, "go\n", 3));
    MUST(read(0, block, 9));
    MUST(write(2, block, (size_t)MUST(read(file, block, 20))));
    return 0;
}

/* What it has written must arrive though it makes no further call. */
static int linger(void)
{
    for (int i = 0; i < 50; i++)
        MUST(write(1, "0123456789", 10));
    sleep(2);
    return 0;
}

_Noreturn static int flood(void)
{
    for (;;)
        MUST(write(1, block, 1000));
}

/* Writes that many blocks, and ends with the call named. Its status says who was told. */
static int overfill(int blocks, const char *ending)
{
    for (int i = 0; i < blocks; i++)
        if (write(1, block, 4096) != 4096)
            return errno == ENOSPC ? 2 : 9;
    if (!strcmp(ending, "close") && close(1) < 0)
        return errno == ENOSPC ? 3 : 9;
    if (!strcmp(ending, "fsync") && fsync(1) < 0)
        return errno == ENOSPC ? 4 : 9;
    if (!strcmp(ending, "dup2"))
        MUST(dup2(2, 1));
    return 0;
}

static void *read_a_byte(void *descriptor)
{
    return (void *)read(*(int *)descriptor, block, 1);
}

static void *append_lines(void *letter)
{
    for (int i = 0; i < 60; i++)
        MUST(write(5, letter, 4));
    return NULL;
}

/* Writers share a file while a reader is blocked, on a descriptor that is then closed. */
static int threads(void)
{
    int ends[2];
    pthread_t reader, writers[3];
    char *lines[] = {"aaa\n", "bbb\n", "ccc\n"};
    MUST(pipe(ends));
    pthread_create(&reader, NULL, read_a_byte, &ends[0]);
    SHOW(open("f", O_RDWR | O_CREAT, 0600));
    for (int i = 0; i < 3; i++)
        pthread_create(&writers[i], NULL, append_lines, lines[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(writers[i], NULL);
    long bytes = SHOW(pread(5, block, sizeof block, 0)), whole = 0;
    for (long at = 0; at < bytes; at += 4)
        whole += block[at] == block[at + 2] && block[at + 3] == '\n';
    SHOW(whole);
    usleep(50000);
    SHOW(close(ends[0]));
    SHOW(open("f", O_RDONLY));
    SHOW(write(ends[1], "x", 1));
    void *result;
    pthread_join(reader, &result);
    SHOW(result);
    signal(SIGPIPE, SIG_IGN);
    SHOW(write(ends[1], "x", 1));
    return 0;
}

/* No call on a regular file gives way to a signal, and none is made twice. */
static int storm(void)
{
    catch_signal(SIGALRM, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1700}, {0, 1700}}, NULL);
    for (int i = 0; i < 60 || (signals_caught <= 5 && i < 6000); i++) { /* for a fast host */
        MUST(mkdir("d", 0700));
        int file = MUST(open("d/f", O_RDWR | O_CREAT | O_EXCL, 0600));
        MUST(write(file, block, 3000));
        MUST(lseek(file, 0, SEEK_SET));
        MUST(read(file, block, 4000) == 3000 ? 0 : -1);
        MUST(close(file));
        MUST(unlink("d/f"));
        MUST(rmdir("d"));
    }
    alarm_in_ms(0);
    SHOW(signals_caught > 5);
    return 0;
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } trials[] = {{"shuffle", shuffle}, {"nibble", nibble}, {"alternate", alternate},
                  {"reread", reread},   {"linger", linger}, {"flood", flood},
                  {"threads", threads}, {"storm", storm}};
    if (count == 4)
        return overfill((int)strtol(words[2], NULL, 10), words[3]);
    for (size_t i = 0; i < sizeof trials / sizeof *trials && count == 2; i++)
        if (!strcmp(words[1], trials[i].name))
            return trials[i].run();
    return 9;
}
