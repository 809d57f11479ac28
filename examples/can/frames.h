/* Each frame has one byte: a speed. */
#pragma once
#include "abi/driver.h"

enum { SET_SPEED = 0x120, SPEED_NOW = 0x121 };
