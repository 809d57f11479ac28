srcs-y += ../turns.c
