/* Runs for ever through all the addresses at which counter.c has its own code. */
int main(void)
{
    for (;;)
        __asm__ volatile(".rept 1000\nnop\n.endr");
}
