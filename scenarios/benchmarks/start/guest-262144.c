#define IMAGE_BYTES 262144
#include "guest.h"
