/* An older name of that header. */
#pragma once
#include "tee_internal_api.h"
