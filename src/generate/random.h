/*
 * random.h
 *	  Strong randomness for new ids.
 */
#ifndef ULID_RANDOM_H
#define ULID_RANDOM_H

#include "ulid.h"

extern const unsigned char *ulid_draw_randomness(void);

/* Returns 64 random bits. */
static inline uint64
ulid_draw_word(void)
{
	return ulid_load_word(ulid_draw_randomness());
}

#endif							/* ULID_RANDOM_H */
