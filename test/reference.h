/*
 * reference.h
 *	  The text formats again, a bit at a time, to hold the real codec against.
 */
#ifndef ULID_REFERENCE_H
#define ULID_REFERENCE_H

#include <ctype.h>

#include "core/crockford.h"

#define REFERENCE_BASE32 "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

static inline void
reference_encode(const Ulid *id, char *out)
{
	for (int i = 0; i < 26; i++)
	{
		int			digit = 0;

		for (int bit = 5 * i - 2; bit < 5 * i + 3; bit++)
			digit = digit * 2 + (bit >= 0 && (id->data[bit / 8] & (0x80 >> bit % 8)));
		out[i] = REFERENCE_BASE32[digit];
	}
}

/* id = id * base + digit.  False for a bad character or on overflow. */
static inline bool
reference_append(Ulid *id, const char *digits, int c)
{
	const char *found = c ? strchr(digits, c) : NULL;
	size_t		carry;

	if (!found)
		return false;
	carry = (size_t) (found - digits);
	for (int i = 15; i >= 0; i--)
	{
		carry += id->data[i] * strlen(digits);
		id->data[i] = (unsigned char) (carry % 256);
		carry /= 256;
	}
	return carry == 0;
}

static inline bool
reference_parse(const char *s, size_t len, Ulid *id)
{
	bool		ok;

	for (; len > 0 && isspace((unsigned char) *s); len--)
		s++;
	while (len > 0 && isspace((unsigned char) s[len - 1]))
		len--;
	if (len == 38 && s[0] == '{' && s[37] == '}')
	{
		s++;
		len = 36;
	}

	memset(id, 0, sizeof(Ulid));
	ok = len == 26 || len == 32 || len == 36;
	for (size_t i = 0; ok && i < len; i++)
	{
		int			c = toupper((unsigned char) s[i]);

		if (len == 26)
			ok = reference_append(id, REFERENCE_BASE32,
								  c == 'I' || c == 'L' ? '1' : c == 'O' ? '0' : c);
		else if (len == 36 && (i == 8 || i == 13 || i == 18 || i == 23))
			ok = c == '-';
		else
			ok = reference_append(id, "0123456789ABCDEF", c);
	}
	return ok;
}

/* Do both parsers agree, and is a reported fault inside the input? */
static inline bool
reference_agrees(const char *s, size_t len)
{
	Ulid		got;
	Ulid		want;
	UlidParseFault fault;
	UlidParseStatus status = ulid_parse(s, len, &got, &fault);

	if (reference_parse(s, len, &want))
		return status == ULID_PARSE_OK && memcmp(&got, &want, sizeof(Ulid)) == 0;
	if (status == ULID_PARSE_OK || fault.start + fault.length > len)
		return false;
	if (status != ULID_PARSE_BAD_CHAR)
		return true;

	/* The error message takes the byte offset for a character position. */
	for (size_t i = 0; i < fault.bad_char; i++)
	{
		if ((unsigned char) s[i] > 127)
			return false;
	}
	return fault.bad_char < fault.start + fault.length;
}

#endif							/* ULID_REFERENCE_H */
