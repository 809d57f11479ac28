/* What start-up is timed with. Its status shows that it ran. */
#include "sizes.h"

int main(void)
{
    return NOTHING_STATUS;
}
