/* Loading, and the calls on memory. */
#include <elf.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "check.h"

enum { RW = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static sigjmp_buf escape;
static volatile uint8_t zeroed[3 * PAGE + 5], given[PAGE + 7] = {1, [PAGE + 6] = 2};
static _Thread_local volatile int local = 42;

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    siglongjmp(escape, info->si_code);
}

/* 0, or the code of the fault. */
static int touch(volatile uint8_t *at, bool writes)
{
    int code = sigsetjmp(escape, 1);
    if (!code && writes)
        *at = 1;
    else if (!code)
        (void)*at; // NOLINT(clang-analyzer-core.NullDereference): that is what is tested
    return code;
}

static bool is_zero(const volatile uint8_t *bytes, size_t count)
{
    while (count && !bytes[count - 1])
        count--;
    return !count;
}

static uint8_t *map(size_t bytes, int protection)
{
    return mmap(NULL, bytes, protection, PRIVATE, -1, 0);
}

static int descend(int depth) // NOLINT(misc-no-recursion)
{
    volatile char frame[1000];
    frame[0] = 1;
    return depth ? descend(depth - 1) + frame[0] : 0;
}

static void loading(void)
{
    CHECK(is_zero(zeroed, sizeof zeroed) && given[0] == 1 && given[PAGE + 6] == 2 && local == 42);
    CHECK(getauxval(AT_PAGESZ) == PAGE && getauxval(AT_UID) == getuid());
    CHECK(!is_zero((const uint8_t *)getauxval(AT_RANDOM), 16));
    CHECK(((const Elf64_Phdr *)getauxval(AT_PHDR))->p_type <= PT_PHDR && getauxval(AT_PHNUM) > 1);
    CHECK(touch((uint8_t *)"constant", true) == SEGV_ACCERR);
    CHECK(touch((uint8_t *)loading, true) == SEGV_ACCERR);
    CHECK(touch(NULL, false) == SEGV_MAPERR);
    CHECK(descend(2000) == 2000);
}

static void protection(void)
{
    uint8_t *pages = map(4 * PAGE, RW);
    CHECK(is_zero(pages, 4 * PAGE));
    memset(pages, 7, 4 * PAGE);
    CHECK(mprotect(pages + PAGE, PAGE, PROT_READ) == 0 && pages[PAGE] == 7);
    CHECK(touch(pages + PAGE, true) == SEGV_ACCERR && touch(pages, true) == 0);
    CHECK(mprotect(pages + PAGE, 2 * PAGE, PROT_NONE) == 0);
    CHECK(touch(pages + 2 * PAGE, false) == SEGV_ACCERR);
    FAILS(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, pages + PAGE - 8), EFAULT);
    CHECK(mprotect(pages, 4 * PAGE, RW) == 0 && pages[PAGE] == 7 && pages[3 * PAGE - 1] == 7);
    CHECK(touch(pages + PAGE, true) == 0);

    CHECK(munmap(pages + PAGE, PAGE) == 0 && touch(pages + PAGE, false) == SEGV_MAPERR);
    FAILS(mprotect(pages + PAGE, 2 * PAGE, RW), ENOMEM);
    FAILS(mmap(pages, PAGE, RW, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
    CHECK(mprotect(pages, PAGE, PROT_NONE) == 0);
    CHECK(mmap(pages, 2 * PAGE, RW, PRIVATE | MAP_FIXED, -1, 0) == pages);
    CHECK(is_zero(pages, 2 * PAGE) && pages[2 * PAGE] == 7);
    CHECK(madvise(pages + 2 * PAGE, PAGE, MADV_DONTNEED) == 0 && is_zero(pages + 2 * PAGE, PAGE));
    CHECK(pages[3 * PAGE] == 7 && munmap(pages, 4 * PAGE) == 0);
    FAILS(madvise(pages, PAGE, MADV_DONTNEED), ENOMEM);
    FAILS(munmap(pages + 1, PAGE), EINVAL);
    FAILS(map(0, RW), EINVAL);
    FAILS(map(SIZE_MAX / 4, PROT_NONE), ENOMEM);

    size_t vast = (size_t)32 << 30;
    pages = map(vast, PROT_NONE);
    CHECK(pages != MAP_FAILED && mprotect(pages + vast / 2, PAGE, RW) == 0);
    CHECK(touch(pages + vast / 2, true) == 0 && munmap(pages, vast) == 0);
}

static void code(void)
{
    uint32_t *words = (uint32_t *)map(PAGE, RW);
    for (uint32_t value = 5; value <= 6; value++) {
        CHECK(mprotect(words, PAGE, RW) == 0);
        words[0] = 0x52800000 | value << 5; /* mov w0, #value */
        words[1] = 0xd65f03c0;              /* ret */
        __builtin___clear_cache((char *)words, (char *)(words + 2));
        CHECK(mprotect(words, PAGE, PROT_READ | PROT_EXEC) == 0);
        CHECK(((uint32_t(*)(void))words)() == value);
    }
}

static void resizing(void)
{
    uint8_t *pages = map(3 * PAGE, RW), *other = map(8 * PAGE, PROT_NONE);
    pages[0] = 1;
    pages[PAGE] = 2;
    CHECK(mprotect(pages + 2 * PAGE, PAGE, PROT_NONE) == 0);
    FAILS(mremap(pages, 2 * PAGE, 4 * PAGE, 0), ENOMEM);
    uint8_t *moved = mremap(pages, 2 * PAGE, 600 * PAGE, MREMAP_MAYMOVE);
    CHECK(moved != pages && moved[0] == 1 && moved[PAGE] == 2 && is_zero(moved + 2 * PAGE, PAGE));
    CHECK(touch(pages, false) == SEGV_MAPERR);
    CHECK(mremap(moved, 600 * PAGE, PAGE, 0) == moved && touch(moved + PAGE, false) == SEGV_MAPERR);
    CHECK(mremap(moved, PAGE, 2 * PAGE, 0) == moved && moved[PAGE] == 0);
    CHECK(mremap(moved, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, other) == other);
    CHECK(other[0] == 1 && touch(other + 3 * PAGE, false) == SEGV_ACCERR);
    FAILS(mremap(moved, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EFAULT);

    uint8_t *end = (uint8_t *)syscall(SYS_brk, 0);
    CHECK(syscall(SYS_brk, end + 3 * PAGE) == (long)(end + 3 * PAGE));
    end[2 * PAGE] = 9;
    CHECK(syscall(SYS_brk, end) == (long)end && touch(end + 2 * PAGE, false) == SEGV_MAPERR);
    CHECK(syscall(SYS_brk, PAGE) == (long)end);

    uint32_t *numbers = NULL;
    bool is_kept = true;
    for (uint32_t count = 1000, done = 0; count < 600000; count *= 2) {
        uint32_t *grown = realloc(numbers, count * sizeof *numbers);
        if (!grown)
            abort();
        numbers = grown;
        for (uint32_t i = 0; i < done; i += 97)
            is_kept &= numbers[i] == i;
        for (; done < count; done++)
            numbers[done] = done;
    }
    CHECK(is_kept);
    free(numbers);
}

static void files(void)
{
    static uint8_t bytes[40 * PAGE + 100];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i % 251 + 1);
    int fd = open("/tmp/mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(write(fd, bytes, sizeof bytes) == sizeof bytes);
    uint8_t *whole = mmap(NULL, sizeof bytes, RW, MAP_PRIVATE, fd, 0), first = 0;
    CHECK(whole != MAP_FAILED && memcmp(whole, bytes, sizeof bytes) == 0);
    CHECK(is_zero(whole + sizeof bytes, PAGE - 100));
    whole[0] = 0;
    CHECK(pread(fd, &first, 1, 0) == 1 && first == 1 && lseek(fd, 0, SEEK_CUR) == sizeof bytes);
    uint8_t *part = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 2 * PAGE);
    CHECK(close(fd) == 0 && memcmp(part, bytes + 2 * PAGE, PAGE) == 0);
    CHECK(touch(part, true) == SEGV_ACCERR);
    CHECK(madvise(part, PAGE, MADV_DONTNEED) == 0 && part[0] == bytes[2 * PAGE]);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0), EBADF);
    fd = open("/tmp/mapped", O_WRONLY);
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0), EACCES);
    CHECK(close(fd) == 0 && unlink("/tmp/mapped") == 0);
}

int main(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    loading();
    protection();
    code();
    resizing();
    files();
    return finish();
}
