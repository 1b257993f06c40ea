/* Hashes with GnuTLS. */
#include "shader/digest.h"

#include <gnutls/crypto.h>
#include <stdlib.h>

#include "base/system/alloc.h"
#include "base/system/log.h"

struct digest digest_of(const void *bytes, size_t size)
{
    struct digest digest;
    int result = gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes, size, digest.bytes);
    if (result < 0) {
        log_write(LOG_ERROR, "GnuTLS cannot compute SHA-256: %s", gnutls_strerror(result));
        abort();
    }
    return digest;
}

struct digest digest_finish(struct text *text)
{
    struct digest digest = digest_of(alloc_checked_text(text), text->length);
    text_free(text);
    return digest;
}
