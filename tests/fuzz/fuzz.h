/* What the fuzzers share. Each checks with assert, and libFuzzer keeps the input that trips one. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "proto/json/json.h"
#include "proto/tensor/shape.h"

/* Each fuzzer defines this. No NUL follows the bytes. */
void fuzz_one(const char *bytes, size_t size);

uint64_t fuzz_hash(const char *bytes, size_t size);

/* One of `count` alternatives, drawn by the input itself so that a finding replays. */
size_t fuzz_choice(size_t count);

/* The first `size` bytes in a block of their own, so that ASan sees a read past them. */
char *fuzz_copy(const char *bytes, size_t size);

bool is_utf8(const char *text);

/* What holds of every refusal: a status for the client's fault, and a message fit to send. */
void check_refusal(enum status status, const struct error *err);

/* A real dtype, and a shape whose size cannot overflow. */
void check_type(const struct array_type *type);

/* Changes one part of a JSON document and leaves it JSON, which changing bytes seldom does.
 * Arguments and result are those of libFuzzer's custom mutator. */
size_t mutate_json(uint8_t *bytes, size_t size, size_t room, unsigned seed);
/* Likewise for a language with C's brackets and operators. */
size_t mutate_source(uint8_t *bytes, size_t size, size_t room, unsigned seed);

/* libFuzzer's interface, for which it has no C header. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size,
                                                                      size_t room, unsigned seed);
