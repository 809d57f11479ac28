/* The adversary's code. It ends with a status that the genuine program never gives. */
#include <bulkhead.h>

int main(void)
{
    return BH_E_SIGNATURE;
}
