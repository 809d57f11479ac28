/* Through the proxy's threads, as the POSIX runtime reads and writes. It spins on its own core. */
#include "stream.h"

int main(void)
{
    return stream(true, 2 * BH_MS);
}
