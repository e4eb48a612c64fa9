/*
 * bytes.h
 *	  The 16 bytes of a ULID: their layout and their order.
 *
 * No server headers here, so that the code built on this can be tested,
 * fuzzed and cross-compiled alone.
 */
#ifndef ULID_BYTES_H
#define ULID_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ULID_LEN		16
#define ULID_TIME_LEN	6
#define ULID_RANDOM_LEN 10
#define ULID_MAX_MS		((INT64_C(1) << 48) - 1)

/* 48 bits of Unix milliseconds, then 80 of randomness; big-endian, unaligned */
typedef struct Ulid
{
	unsigned char data[ULID_LEN];
} Ulid;

/* The ids from min to max, both included */
typedef struct UlidRange
{
	Ulid		min;
	Ulid		max;
} UlidRange;

/*
 * Read 8 bytes as a big-endian number.  This is right for any byte order and
 * alignment, and compilers reduce it to a load and a swap.
 */
static inline uint64_t
ulid_load_word(const unsigned char *p)
{
	return (uint64_t) p[0] << 56 | (uint64_t) p[1] << 48 |
		(uint64_t) p[2] << 40 | (uint64_t) p[3] << 32 |
		(uint64_t) p[4] << 24 | (uint64_t) p[5] << 16 |
		(uint64_t) p[6] << 8 | (uint64_t) p[7];
}

/*
 * Write a number as 8 big-endian bytes.
 *
 * Eight stores of a byte would be as portable, but compilers do not reliably
 * merge them.  Reading the number's own bytes as big-endian swaps them on a
 * little-endian machine, and leaves them as they are on a big-endian one.
 */
static inline void
ulid_store_word(unsigned char *p, uint64_t word)
{
	uint64_t	stored = ulid_load_word((const unsigned char *) &word);

	memcpy(p, &stored, sizeof(stored));
}

/* The high word has the 48 bits of time and the first 16 of randomness. */
static inline uint64_t
ulid_high(const Ulid *id)
{
	return ulid_load_word(id->data);
}

static inline uint64_t
ulid_low(const Ulid *id)
{
	return ulid_load_word(id->data + 8);
}

static inline void
ulid_set_words(Ulid *id, uint64_t high, uint64_t low)
{
	ulid_store_word(id->data, high);
	ulid_store_word(id->data + 8, low);
}

static inline int64_t
ulid_get_ms(const Ulid *id)
{
	return (int64_t) (ulid_high(id) >> 16);
}

/* ms must be within 0 .. ULID_MAX_MS; randomness has ULID_RANDOM_LEN bytes. */
static inline void
ulid_set_parts(Ulid *id, int64_t ms, const unsigned char *randomness)
{
	uint64_t	first_two_bytes = ulid_load_word(randomness) >> 48;
	uint64_t	last_eight_bytes = ulid_load_word(randomness + 2);

	ulid_set_words(id, (uint64_t) ms << 16 | first_two_bytes, last_eight_bytes);
}

/* Make the lowest id of a millisecond. */
static inline void
ulid_set_first_of(Ulid *id, int64_t ms)
{
	ulid_set_words(id, (uint64_t) ms << 16, 0);
}

/* Make the highest id of a millisecond. */
static inline void
ulid_set_last_of(Ulid *id, int64_t ms)
{
	ulid_set_words(id, (uint64_t) ms << 16 | UINT16_MAX, UINT64_MAX);
}

/* Return -1, 0 or 1, in the order that memcmp() would give the bytes. */
static inline int
ulid_compare(const Ulid *a, const Ulid *b)
{
	uint64_t	x = ulid_high(a);
	uint64_t	y = ulid_high(b);

	if (x == y)
	{
		x = ulid_low(a);
		y = ulid_low(b);
	}
	return (x > y) - (x < y);
}

#endif							/* ULID_BYTES_H */
