/* Through io_uring, as in the paper. It sleeps, so that the poll thread and Linux's other work each
 * have a core. */
#include "stream.h"

int main(void)
{
    return stream(false, 0);
}
