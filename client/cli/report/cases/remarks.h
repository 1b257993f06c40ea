/* What a report says besides its figures, the same on a terminal and on a page. */
#pragma once

#include "cli/core/reply.h"

/* The name and memory of the report's device. */
struct reply_text remarks_device(const json_t *report);

/* Each gives a new array of strings. Warnings are reasons to doubt the times. */
json_t *remarks_notes(const json_t *report);
json_t *remarks_warnings(const json_t *report);
