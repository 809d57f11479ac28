// SPDX-License-Identifier: GPL-2.0
/* A host bridge with one card. Its configuration space is in memory, so a write changes nothing but
 * what is read back. The registers show as memory, as Linux has no window for I/O ports. */
#include <linux/pci.h>

#include "card.h"

enum { PIN_A = 1 };

static u32 *writable_word(struct card *card, int offset)
{
    if (offset >= PCI_BASE_ADDRESS_0 && offset < PCI_BASE_ADDRESS_0 + sizeof(card->bars))
        return &card->bars[(offset - PCI_BASE_ADDRESS_0) / sizeof(u32)];
    return offset == PCI_COMMAND ? &card->command : NULL;
}

static u32 word_at(struct card *card, int offset)
{
    if (offset == PCI_VENDOR_ID)
        return (u32)BH_CARD_PRODUCT << 16 | BH_CARD_VENDOR;
    if (offset == PCI_INTERRUPT_LINE)
        return PIN_A << 8;
    const u32 *word = writable_word(card, offset);
    return word ? *word : 0;
}

static int read_config(struct pci_bus *bus, unsigned int slot, int offset, int bytes, u32 *value)
{
    if (slot)
        return PCIBIOS_DEVICE_NOT_FOUND;
    *value = word_at(bus->sysdata, offset & ~3) >> offset % 4 * 8 & GENMASK(bytes * 8 - 1, 0);
    return PCIBIOS_SUCCESSFUL;
}

/* Linux learns the size of a BAR from the bits that stay clear. */
static int write_config(struct pci_bus *bus, unsigned int slot, int offset, int bytes, u32 value)
{
    if (slot)
        return PCIBIOS_DEVICE_NOT_FOUND;
    u32 *word = offset % 4 ? NULL : writable_word(bus->sysdata, offset);
    if (word)
        *word = value & (offset == PCI_COMMAND ? PCI_COMMAND_MEMORY : -BH_CARD_BAR_BYTES);
    return PCIBIOS_SUCCESSFUL;
}

static struct pci_ops operations = {.read = read_config, .write = write_config};

static int interrupt_of(const struct pci_dev *device, u8 slot, u8 pin)
{
    const struct card *card = device->bus->sysdata;
    return card->interrupt;
}

static int scan(struct pci_host_bridge *bridge)
{
    pci_lock_rescan_remove();
    int error = pci_scan_root_bus_bridge(bridge);
    if (!error) {
        pci_bus_claim_resources(bridge->bus); /* as they are, since they cannot move */
        pci_bus_add_devices(bridge->bus);
    }
    pci_unlock_rescan_remove();
    return error;
}

int bridge_open(struct card *card)
{
    for (int bar = 0; bar < BH_CARD_BARS; bar++)
        card->bars[bar] = card->registers.start + (u64)bar * BH_CARD_BAR_BYTES;
    card->bus_number = DEFINE_RES_NAMED(0, 1, card->name, IORESOURCE_BUS);
    struct device *parent = root_device_register(card->name);
    if (IS_ERR(parent))
        return (int)PTR_ERR(parent);
    struct pci_host_bridge *bridge = pci_alloc_host_bridge(0);
    if (!bridge)
        return -ENOMEM;
    bridge->dev.parent = parent;
    bridge->sysdata = card;
    bridge->ops = &operations;
    bridge->map_irq = interrupt_of;
    pci_add_resource(&bridge->windows, &card->registers);
    pci_add_resource(&bridge->windows, &card->bus_number);
    return scan(bridge);
}
