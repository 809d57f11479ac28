/* SPDX-License-Identifier: GPL-2.0 */
/* Lets lib/ring be used in Linux's kernel, which has no such header. */
#pragma once
#include <linux/types.h>
