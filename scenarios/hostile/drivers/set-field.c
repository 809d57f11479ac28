/* set-field FIELD TEXT: writes to one of the faulty driver's files. */
#include "abuse.h"

int main(int count, char *words[])
{
    if (count != 3)
        return 2;
    write_field(words[1], words[2], strlen(words[2]));
    return 0;
}
