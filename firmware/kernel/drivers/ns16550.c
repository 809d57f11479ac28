#include "kernel/drivers/ns16550.h"

#include "kernel/core/device.h"
#include "platform.h"

enum { RBR = 0, THR = 0, DLL = 0, IER = 1, DLM = 1, IIR = 2, FCR = 2, LCR = 3, MCR = 4, LSR = 5 };

enum {
    IER_ERBFI = 0x01,
    IER_ETBEI = 0x02,
    IIR_NONE_PENDING = 0x01,
    FCR_ENABLE_AND_CLEAR = 0x07,
    FCR_TRIGGER_14 = 0xc0,
    LCR_8N1 = 0x03,
    LCR_DLAB = 0x80,
    MCR_DTR_RTS_OUT2 = 0x0b,
    LSR_DR = 0x01,
    LSR_THRE = 0x20,
    FIFO_BYTES = 16,
    PORT_BYTES = 8,
};

static uint64_t base;
static unsigned port_count;

static volatile uint8_t *registers_of(unsigned port)
{
    return mmio8(base + (uint64_t)port * PORT_BYTES);
}

static size_t uart_read(unsigned port, uint8_t *data, size_t capacity)
{
    volatile uint8_t *uart = registers_of(port);
    size_t count = 0;
    while (count < capacity && uart[LSR] & LSR_DR)
        data[count++] = uart[RBR];
    return count;
}

static size_t uart_write(unsigned port, const uint8_t *data, size_t bytes)
{
    volatile uint8_t *uart = registers_of(port);
    if (!bytes || !(uart[LSR] & LSR_THRE))
        return 0;
    bytes = min(bytes, FIFO_BYTES);
    for (size_t at = 0; at < bytes; at++)
        uart[THR] = data[at];
    return bytes;
}

static void uart_listen(unsigned port, bool readable, bool writable)
{
    registers_of(port)[IER] = (readable ? IER_ERBFI : 0) | (writable ? IER_ETBEI : 0);
}

void ns16550_interrupt(void)
{
    for (unsigned port = 0; port < port_count; port++) {
        if (!(registers_of(port)[IIR] & IIR_NONE_PENDING)) {
            uart_listen(port, false, false);
            device_interrupt(port);
        }
    }
}

const struct serial_driver *ns16550_init(uint64_t first_address, unsigned ports)
{
    static const struct serial_driver driver = {uart_read, uart_write, uart_listen};
    base = first_address;
    port_count = ports;
    for (unsigned port = 0; port < ports; port++) {
        volatile uint8_t *uart = registers_of(port);
        uart[LCR] = LCR_DLAB;
        uart[DLL] = 1; /* the fastest rate of the UART's clock */
        uart[DLM] = 0;
        uart[LCR] = LCR_8N1;
        uart[FCR] = FCR_ENABLE_AND_CLEAR | FCR_TRIGGER_14;
        uart[MCR] = MCR_DTR_RTS_OUT2;
        uart[IER] = 0;
    }
    return &driver;
}
