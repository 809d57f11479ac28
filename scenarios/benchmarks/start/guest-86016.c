#define IMAGE_BYTES 86016
#include "guest.h"
