/* Cryptographically secure random numbers. */
#pragma once

#include <stdint.h>

uint64_t entropy_u64(void);
