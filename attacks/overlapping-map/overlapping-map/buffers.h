/* What the payload knows of its victim. */
#pragma once

enum { BUFFER_PAGES = 256 }; /* it writes to this many, at the start of its portal */
