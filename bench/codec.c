/*
 * codec.c
 *	  Nanoseconds per id for the codec alone, beside a digit-at-a-time encoder.
 */
#include <stdio.h>
#include <time.h>

#include "core/crockford.h"

#define IDS		1024
#define PASSES	20000

static Ulid ids[IDS];
static char texts[IDS][ULID_TEXT_LEN];

static void
encode(int i)
{
	ulid_encode(&ids[i], texts[i]);
}

static void
encode_by_digit(int i)
{
	uint64_t	high = ulid_high(&ids[i]);
	uint64_t	low = ulid_low(&ids[i]);

	for (int digit = ULID_TEXT_LEN - 1; digit >= 0; digit--)
	{
		texts[i][digit] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[low & 31];
		low = low >> 5 | high << 59;
		high >>= 5;
	}
}

static void
parse(int i)
{
	UlidParseFault fault;

	ulid_parse(texts[i], ULID_TEXT_LEN, &ids[i], &fault);
}

/* The pointer is volatile so that no pass can be optimised away. */
static void
report(const char *name, void (*volatile work) (int))
{
	clock_t		start = clock();

	for (int pass = 0; pass < PASSES; pass++)
	{
		for (int i = 0; i < IDS; i++)
			work(i);
	}
	printf("| %s | %.1f |\n", name,
		   (double) (clock() - start) / CLOCKS_PER_SEC * 1e9 / IDS / PASSES);
}

int
main(void)
{
	for (uint64_t i = 0; i < IDS; i++)
		ulid_set_words(&ids[i], i * UINT64_C(0x9E3779B97F4A7C15), ~i * UINT64_C(0xD1B54A32D192ED03));

	printf("| Codec | ns per id |\n| --- | --- |\n");
	report("encode, a digit at a time", encode_by_digit);
	report("encode", encode);
	report("parse", parse);
	printf("\n");
	return 0;
}
