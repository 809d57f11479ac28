srcs-y += ../intruder/intruder.c ../intruder/payload.c
global-incdirs-y += ../../../../firmware
