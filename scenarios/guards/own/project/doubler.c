#include <bulkhead_channel.h>

int main(void)
{
    static struct bh_channel channel;
    if (bh_channel_open(&channel) < 0)
        return 1;
    while (bh_next_period() == BH_OK) {
        int number;
        if (bh_channel_receive(&channel, &number, sizeof number) == sizeof number)
            bh_channel_send(&channel, &(int){2 * number}, sizeof number);
    }
    return 1;
}
