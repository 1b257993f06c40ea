/* Readers for the fields that only `run` has, as those of field.h. */
#pragma once

#include "api/json/field.h"

#define READ_FIELDS run_read_fields
#define READ_ARGUMENTS run_read_arguments

MUST_USE enum status run_read_fields(const struct reader *reader, const json_t *value,
                                     const struct fields **out, struct error *err);
MUST_USE enum status run_read_arguments(const struct reader *reader, const json_t *value,
                                        const struct arguments **out, struct error *err);
