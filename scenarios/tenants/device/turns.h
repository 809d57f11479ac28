/* A TA that makes one call of the trusted device's for each command. Two developers sign it. */
#pragma once

#define TURNS_UUID(number)                                                                         \
    {                                                                                              \
        0xde71ce00 + (number), 0x52a9, 0x4b63,                                                     \
        {                                                                                          \
            0xb0, 0x1f, 0x7c, 0x88, 0x35, 0xea, 0x94, 0x2d                                         \
        }                                                                                          \
    }

/* Each takes a number in and out, and a text in and out. */
enum turns_command { TURNS_CLAIM, TURNS_RELEASE, TURNS_READ, TURNS_WRITE, TURNS_SPEED };
