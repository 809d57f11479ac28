#include <bulkhead_channel.h>

int main(void)
{
    static struct bh_channel channel;
    int number = 21;
    if (bh_channel_open(&channel) < 0 || bh_channel_send(&channel, &number, sizeof number) < 0 ||
        bh_channel_wait(&channel, bh_now_ns() + 1000 * BH_MS) < 0 ||
        bh_channel_receive(&channel, &number, sizeof number) != sizeof number)
        return 1;
    bh_log("the answer is %d", number);
    return number;
}
