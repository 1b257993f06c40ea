/* The kinds of thing that a namespace keeps in the registry. */
#pragma once

enum item_kind { ITEM_KERNEL, ITEM_PROGRAM, ITEM_KIND_COUNT };
