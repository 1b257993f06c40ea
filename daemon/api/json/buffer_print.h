/* Writes a buffer's info object. */
#pragma once

#include "engine/requests/buffers.h"
#include "proto/text/text.h"

void buffer_print_info(struct text *out, const struct buffer_info *info);
/* Writes only its members, into an open object. */
void buffer_print_fields(struct text *out, const struct buffer_info *info);
