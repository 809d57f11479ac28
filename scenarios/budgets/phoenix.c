/* Fails as soon as it starts. */
int main(void)
{
    __builtin_trap();
}
