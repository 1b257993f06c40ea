/* Reads the values on the command line. Each leaves *out alone if its option was not given. */
#pragma once

#include <gpuserve.h>

#include "cli/core/args.h"
#include "proto/tensor/shape.h"

/* A whole number from 1. `what` names it in the message. */
MUST_USE enum outcome value_count(const struct args *args, const char *what, const char *text,
                                  uint64_t *out);
/* Reads a number of seconds above 0. */
MUST_USE enum outcome value_seconds(const struct args *args, enum option_id id, double *out);
MUST_USE enum outcome value_dtype(const struct args *args, enum option_id id, gpuserve_dtype *out);
MUST_USE enum outcome value_shape(const struct args *args, enum option_id id, struct shape *out);
MUST_USE enum outcome value_order(const struct args *args, enum option_id id, gpuserve_order *out);
MUST_USE enum outcome value_format(const struct args *args, enum option_id id,
                                   gpuserve_format *out);
/* Sets the options for CSV in *params, which then borrows *skip, and says if there were any. */
MUST_USE enum outcome value_csv(const struct args *args, gpuserve_put_params *params,
                                uint64_t *skip, bool *any);
bool value_has_csv_option(const struct args *args);

/* The format that a file's extension stands for, or GPUSERVE_FORMAT_DEFAULT. */
gpuserve_format format_of_path(const char *path);
/* The same, looking past a last .gz. That is never raw, which the daemon would not unpack. */
gpuserve_format format_of_upload(const char *path);
bool format_has_many_tensors(gpuserve_format format);
/* Whether it is CSV or TSV. */
bool format_is_table(gpuserve_format format);
