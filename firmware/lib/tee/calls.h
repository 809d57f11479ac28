/* A TA's calls to its OS's library, which abi/tee_app.h leaves open. Signed TAs hold these numbers,
 * so a new one goes at the end.
 *
 * Each gives a TEE_Result. `out` is two arguments: memory, and a pointer to a uint64_t that has the
 * room and gets the size. `in` is memory and its size, and `attributes` an array and its count. A
 * handle is 64 bits wide, and never 0. */
#pragma once
#include <stdint.h>

enum tee_call {
    /* Far from Linux's numbers, so that a call from musl to Linux is not taken for one of these. */
    TEE_CALL_FIRST = 0x1000,
    TEE_CALL_OBJECT_INFO = TEE_CALL_FIRST, /* (object, struct tee_object_info *) */
    TEE_CALL_OBJECT_RESTRICT,              /* (object, usage) */
    TEE_CALL_OBJECT_BUFFER,                /* (object, out, attribute's id) */
    TEE_CALL_OBJECT_VALUE,                 /* (object, uint32_t[2], attribute's id) */
    TEE_CALL_OBJECT_CLOSE,                 /* (object) */
    TEE_CALL_OBJECT_ALLOCATE,              /* (type, bits, handle *) */
    TEE_CALL_OBJECT_FREE,                  /* (object) */
    TEE_CALL_OBJECT_RESET,                 /* (object) */
    TEE_CALL_OBJECT_POPULATE,              /* (object, attributes) */
    TEE_CALL_OBJECT_COPY,                  /* (to, from) */
    TEE_CALL_OBJECT_GENERATE,              /* (object, attributes, bits) */

    TEE_CALL_STORAGE_OPEN,     /* (storage, in, flags, handle *) */
    TEE_CALL_STORAGE_CREATE,   /* (storage, in, flags, handle * or 0, object or 0, in) */
    TEE_CALL_STORAGE_DELETE,   /* (object) */
    TEE_CALL_STORAGE_RENAME,   /* (object, in) */
    TEE_CALL_STORAGE_READ,     /* (object, out) */
    TEE_CALL_STORAGE_WRITE,    /* (object, in) */
    TEE_CALL_STORAGE_TRUNCATE, /* (object, bytes) */
    TEE_CALL_STORAGE_SEEK,     /* (object, offset, whence) */
    TEE_CALL_LIST_ALLOCATE,    /* (handle *) */
    TEE_CALL_LIST_FREE,        /* (enumerator) */
    TEE_CALL_LIST_RESET,       /* (enumerator) */
    TEE_CALL_LIST_START,       /* (enumerator, storage) */
    TEE_CALL_LIST_NEXT,        /* (enumerator, id's memory, uint64_t *bytes, info *) */

    TEE_CALL_IS_SUPPORTED,       /* (algorithm, element) */
    TEE_CALL_OPERATION_ALLOCATE, /* (algorithm, mode, bits, handle *) */
    TEE_CALL_OPERATION_FREE,     /* (operation) */
    TEE_CALL_OPERATION_INFO,     /* (operation, struct tee_operation_info *) */
    TEE_CALL_OPERATION_RESET,    /* (operation) */
    TEE_CALL_OPERATION_KEY,      /* (operation, object or 0) */
    TEE_CALL_OPERATION_COPY,     /* (to, from) */
    TEE_CALL_DIGEST_UPDATE,      /* (operation, in) */
    TEE_CALL_DIGEST_FINAL,       /* (operation, out, in) */
    TEE_CALL_MAC_INIT,           /* (operation) */
    TEE_CALL_MAC_UPDATE,         /* (operation, in) */
    TEE_CALL_MAC_FINAL,          /* (operation, out, in) */
    TEE_CALL_MAC_COMPARE,        /* (operation, in, the MAC as in) */
    TEE_CALL_CIPHER_INIT,        /* (operation, in) */
    TEE_CALL_CIPHER_UPDATE,      /* (operation, out, in) */
    TEE_CALL_CIPHER_FINAL,       /* (operation, out, in) */
    TEE_CALL_AE_INIT,            /* (operation, in, tag's bits, AAD's bytes, payload's bytes) */
    TEE_CALL_AE_AAD,             /* (operation, in) */
    TEE_CALL_AE_UPDATE,          /* (operation, out, in) */
    TEE_CALL_AE_ENCRYPT_FINAL,   /* (operation, out, in, the tag as out) */
    TEE_CALL_AE_DECRYPT_FINAL,   /* (operation, out, in, the tag as in) */
    TEE_CALL_ENCRYPT,            /* (operation, out, in, attributes) */
    TEE_CALL_DECRYPT,            /* (operation, out, in, attributes) */
    TEE_CALL_SIGN,               /* (operation, out, in, attributes) */
    TEE_CALL_VERIFY,             /* (operation, the signature as in, in, attributes) */
    TEE_CALL_DERIVE,             /* (operation, attributes, object) */
    TEE_CALL_END,
};

enum { TEE_MAX_ATTRIBUTES = 16 };

/* A value's two halves, or memory and its size. */
struct tee_attribute {
    uint64_t id, first, second;
};

struct tee_object_info {
    uint32_t type, bits, max_bits, usage, data_bytes, position, flags;
};

struct tee_operation_info {
    uint32_t algorithm, kind, mode, digest_bytes, max_bits, bits, usage, flags, state;
};
