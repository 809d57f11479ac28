/* Starts at boot, makes the file that its argument names once Linux is there, and outlives its
 * proxy. It sets no signal's action. Its status is 42 if all went so. */
#include <fcntl.h>

#include "bulkhead_posix.h"
#include "check.h"

int main(int argc, char **argv)
{
    int ends[2];
    char byte;
    while (argc == 2 && open(argv[1], O_WRONLY | O_CREAT, 0600) < 0)
        sleep_ms(100);
    bh_set_timeout(BH_EVERY_CALL, 0);
    if (pipe(ends) || close(ends[0]) || write(ends[1], "x", 1) != -1 || errno != EPIPE)
        return 1;
    if (pipe(ends) || read(ends[0], &byte, 1) != -1 || errno != EIO)
        return 2;
    sleep_ms(50);
    return 42;
}
