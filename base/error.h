/* error.h: what failed and why, handed up to the caller that decides what happens next.
 * Throughout the project, a function that takes a `struct error *` returns 0 (or an object), or
 * -1 (or NULL) with the error set. */
#pragma once

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Whose fault it is, which decides the remedy. */
enum error_kind {
    ERROR_INPUT,   /* the request can never succeed as given */
    ERROR_SYSTEM,  /* a system call failed, mostly on the disk; `code` has its errno */
    ERROR_DAMAGED, /* stored data fails its checks */
    ERROR_NEWER,   /* stored data comes from a later version, and must be left alone */
    ERROR_DEVICE,  /* the GPU or its driver failed, or keeps computing wrongly */
    ERROR_MEMORY,  /* the device has too little memory */
};

struct error {
    enum error_kind kind;
    int code;
    char text[512];
};

/* Each of these returns -1. */
PRINTF_LIKE(3) int error_set(struct error *err, enum error_kind kind, const char *format, ...);

/* "<action>: <strerror(code)>", as ERROR_SYSTEM. */
PRINTF_LIKE(3) int error_sys(struct error *err, int code, const char *format, ...);

/* Puts "<context>: " before the text, and keeps the kind. */
PRINTF_LIKE(2) int error_context(struct error *err, const char *format, ...);
