/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the headers in abi/ be used in Linux's kernel, which has no such header. */
#pragma once
#include <linux/types.h>
