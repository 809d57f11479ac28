// SPDX-License-Identifier: GPL-2.0
/* The PCI core, for one card. The secure kernel has its configuration space, and has enabled its
 * registers for good. So nothing here reaches that space or lets the card master the bus. */
#include <linux/pci.h>

#include "shim.h"

static struct bh_device card;
static struct pci_dev own_device = {
    .vendor = BH_CARD_VENDOR, .device = BH_CARD_PRODUCT, .irq = DEVICE_IRQ};
static struct pci_driver *own_driver;
static const struct pci_device_id *own_id;
static bool has_regions;

static void serve(void)
{
    interrupt_serve();
    bh_card_unmask(&card);
}

static struct chore listening = {serve, NULL, BH_NEVER};

/* A card that nobody listens to is masked at its next interrupt, and stays so. */
static void set_interrupt(bool is_enabled)
{
    listening.source = is_enabled ? &card.source : NULL;
}

static void open_card(void)
{
    volatile u8 *registers;
    int status = bh_device_open(&card, settings->device) ?: bh_card_map(&card, &registers);
    if (status != BH_OK)
        give_up("cannot map the card %s: %s", settings->device, bh_status_text(status));
    for (int bar = 0; bar < BH_CARD_BARS; bar++)
        own_device.resource[bar] =
            DEFINE_RES_MEM((u64)registers + (u64)bar * BH_CARD_BAR_BYTES, BH_CARD_BAR_BYTES);
    interrupt_attach(set_interrupt);
    chore_add(&listening);
}

static bool accepts(u32 wanted, u16 found)
{
    return wanted == (u32)PCI_ANY_ID || wanted == found;
}

static const struct pci_device_id *match(const struct pci_device_id *id)
{
    for (; id && (id->vendor || id->subvendor || id->class_mask); id++)
        if (accepts(id->vendor, own_device.vendor) && accepts(id->device, own_device.device) &&
            accepts(id->subvendor, own_device.subsystem_vendor) &&
            accepts(id->subdevice, own_device.subsystem_device) &&
            !((id->class ^ own_device.class) & id->class_mask))
            return id;
    return NULL;
}

static int probe(void)
{
    own_device.driver = own_driver;
    return GATED(own_driver->probe)(&own_device, own_id);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): Linux's name
int __pci_register_driver(struct pci_driver *driver, struct module *owner, const char *module)
{
    const struct pci_device_id *id = settings->device[0] ? match(driver->id_table) : NULL;
    if (!id)
        return 0;
    driver->driver.name = driver->name;
    device_offer(&own_device.dev, &driver->driver, probe);
    if (!own_driver)
        open_card();
    own_driver = driver;
    own_id = id;
    return 0;
}
SERVED(__pci_register_driver);

void pci_unregister_driver(struct pci_driver *driver)
{
    device_withdraw(&driver->driver);
}
SERVED(pci_unregister_driver);

int pci_enable_device(struct pci_dev *device)
{
    device->enable_cnt.counter++;
    return 0;
}
SERVED(pci_enable_device);

void pci_disable_device(struct pci_dev *device)
{
    device->enable_cnt.counter -= device->enable_cnt.counter > 0;
}
SERVED(pci_disable_device);

int pci_request_regions(struct pci_dev *device, const char *name)
{
    if (has_regions)
        return -EBUSY;
    has_regions = true;
    return 0;
}
SERVED(pci_request_regions);

void pci_release_regions(struct pci_dev *device)
{
    has_regions = false;
}
SERVED(pci_release_regions);

/* The page is mapped for as long as the enclave lives, and its resources are addresses in that. */
void __iomem *pci_iomap(struct pci_dev *device, int bar, unsigned long most_bytes)
{
    return bar >= 0 && bar < BH_CARD_BARS ? (void __iomem *)own_device.resource[bar].start : NULL;
}
SERVED(pci_iomap);

void pci_iounmap(struct pci_dev *device, void __iomem *address)
{
    if (address && (u64)address - own_device.resource[0].start >= BH_PAGE_BYTES)
        give_up("the driver unmaps %p, which is not its card's", address);
}
SERVED(pci_iounmap);
