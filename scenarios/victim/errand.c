/* Being started is all that it is for. */
int main(void)
{
    return 0;
}
