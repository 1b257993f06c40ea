/* A benchmark's report as one HTML page, which has no script and fetches nothing. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* A failed write shows in ferror(file). */
void page_write(FILE *file, const json_t *report);
