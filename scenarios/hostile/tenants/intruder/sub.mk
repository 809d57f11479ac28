srcs-y += intruder.c payload.c
global-incdirs-y += ../../../../firmware
