/* Base64, in the standard alphabet of RFC 4648. The client library needs both directions and links
 * nothing that has them. The daemon uses this code too, because the decoder in GnuTLS is slower,
 * requires padding, and silently drops whatever follows a '-'. */
#pragma once

#include "proto/base/error.h"
#include "proto/text/text.h"

/* Appends the bytes, encoded and padded. */
void base64_encode(struct text *out, const void *bytes, size_t size);

/* Appends the decoded bytes. Padding is optional and line breaks are skipped. Fails with
 * STATUS_BAD_REQUEST or STATUS_OUT_OF_MEMORY, and may by then have appended some. */
MUST_USE enum status base64_decode(struct text *out, const char *chars, size_t length,
                                   struct error *err);
