/* What the routes of programs share. */
#pragma once

#include "api/core/request.h"
#include "engine/registry/registry.h"

MUST_USE enum status program_check_name(struct request *request, struct error *err);

/* Writes a named_program's entry in a listing, into an open object. */
void program_write_entry(struct text *out, const struct item *item);
