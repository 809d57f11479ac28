/* SPDX-License-Identifier: GPL-2.0 */
#pragma once
#include <linux/i2c.h>

/* Logs a line for each result, which must be the same wherever the module runs. */
void exercise_library(struct i2c_client *client);

/* Only for an enclave. False for a name that it does not know. */
bool make_trouble(struct i2c_client *client, const char *name);
