/* SPDX-License-Identifier: GPL-2.0 */
/* Lets bulkhead.h be used beside Linux's headers, which define the same things. */
#pragma once
#include <linux/types.h>
