#define IMAGE_BYTES 1048576
#include "guest.h"
