/* Numbers that nobody can predict. */
#pragma once

#include <stdint.h>

uint64_t entropy_u64(void);
