/*
 * generators.h
 *	  The generators, apart from the one for feeds.
 */
#ifndef ULID_GENERATORS_H
#define ULID_GENERATORS_H

#include "generate/shared_memory.h"

/* The last id of gen_shared_monotonic_ulid() */
extern const UlidArea ulid_sequence_area;

#endif							/* ULID_GENERATORS_H */
