/* The short names of attributes that sources for OP-TEE use. */
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __unused __attribute__((unused))
#define __maybe_unused __attribute__((unused))
#define __used __attribute__((used))
#define __packed __attribute__((packed))
#define __weak __attribute__((weak))
#define __noreturn __attribute__((noreturn))
#define __noinline __attribute__((noinline))
#define __must_check __attribute__((warn_unused_result))
#define __aligned(bytes) __attribute__((aligned(bytes)))
#define __section(name) __attribute__((section(name)))
#define __printf(text, first) __attribute__((format(printf, text, first)))
// NOLINTEND(bugprone-reserved-identifier)

#define fallthrough __attribute__((__fallthrough__))
