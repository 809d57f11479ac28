#define IMAGE_BYTES 16384
#include "guest.h"
