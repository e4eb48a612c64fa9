/*
 * fuzz.c
 *	  libFuzzer target: the codec must agree with the reference on any input.
 */
#include <stdlib.h>

#include "reference.h"

extern int	LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Ulid		plain;
	Ulid		prefixed;
	UlidParseFault fault;

	if (!reference_agrees((const char *) data, size))
		abort();

	/* With a prefix, less is accepted, and as the same id. */
	if (ulid_parse_prefixed((const char *) data, size, "", &prefixed, &fault) == ULID_PARSE_OK &&
		(ulid_parse((const char *) data, size, &plain, &fault) != ULID_PARSE_OK || ulid_compare(&plain, &prefixed) != 0))
		abort();

	if (size >= ULID_LEN)
	{
		char		got[ULID_TEXT_LEN];
		char		want[ULID_TEXT_LEN];

		ulid_encode((const Ulid *) data, got);
		reference_encode((const Ulid *) data, want);
		if (memcmp(got, want, ULID_TEXT_LEN) != 0 || !reference_agrees(got, ULID_TEXT_LEN))
			abort();
	}
	return 0;
}
