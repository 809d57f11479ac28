/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the module. None of it is trusted: the secure kernel checks every request again. */
#pragma once
#include <linux/fs.h>
#include <linux/poll.h>

#include "ioctl.h"
#include "smc.h"

/* Those that take a request put the secure kernel's answer in it, and return 0 or an errno. */
int topic_open(struct file *file, struct bulkhead_request *request);
int topic_list(struct bulkhead_request *request);
int topic_received(struct file *file, struct bulkhead_request *request);
int topic_mmap(struct file *file, struct vm_area_struct *area);
__poll_t topic_poll(struct file *file, poll_table *table);
ssize_t topic_acknowledge(struct file *file, char __user *data, size_t bytes, loff_t *offset);
ssize_t topic_sync(struct file *file, const char __user *data, size_t bytes, loff_t *offset);
int topic_release(struct inode *inode, struct file *file);
void topics_doorbell(void);

int start_enclave(struct bulkhead_request *request);
void start_doorbell(void);

int portals_init(void);
void portals_doorbell(void);

int ttys_init(void);
void ttys_doorbell(void);
