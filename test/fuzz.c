/*
 * fuzz.c
 *	  libFuzzer target: the codec must agree with the reference on any input.
 */
#include <stdlib.h>

#include "reference.h"

extern int	LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The parser for prefixed ids accepts less, but reads it as the same id. */
static bool
prefixed_agrees(const char *str, size_t len)
{
	Ulid		plain;
	Ulid		prefixed;
	UlidParseFault fault;

	if (ulid_parse_prefixed(str, len, "", &prefixed, &fault) != ULID_PARSE_OK)
		return true;
	if (ulid_parse(str, len, &plain, &fault) != ULID_PARSE_OK)
		return false;
	return ulid_compare(&plain, &prefixed) == 0;
}

static bool
encoding_agrees(const Ulid *id)
{
	char		got[ULID_TEXT_LEN];
	char		want[ULID_TEXT_LEN];

	ulid_encode(id, got);
	reference_encode(id, want);
	return memcmp(got, want, ULID_TEXT_LEN) == 0 &&
		reference_agrees(got, ULID_TEXT_LEN);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *str = (const char *) data;

	if (!reference_agrees(str, size) || !prefixed_agrees(str, size))
		abort();
	if (size >= ULID_LEN && !encoding_agrees((const Ulid *) data))
		abort();
	return 0;
}
