/* The Python dictionary that a .npy header holds. Private to npy.c. */
#pragma once

#include "proto/formats/npy.h"

/* Fills in all of *out but its size. Fails as npy_header_read does. */
MUST_USE enum status npy_dict_read(const char *chars, size_t length, struct npy_header *out,
                                   struct error *err);

void npy_dict_write(struct text *out, const struct array_type *type, bool fortran_order);
