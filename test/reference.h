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

		/* The first digit starts with two zeroes that are not in the id. */
		for (int bit = 5 * i - 2; bit < 5 * i + 3; bit++)
		{
			digit *= 2;
			if (bit >= 0 && (id->data[bit / 8] & (0x80 >> bit % 8)) != 0)
				digit++;
		}
		out[i] = REFERENCE_BASE32[digit];
	}
}

/* id = id * base + digit.  False for a bad character or on overflow. */
static inline bool
reference_append(Ulid *id, const char *digits, int c)
{
	const char *found = strchr(digits, c);
	size_t		carry;

	/* strchr() finds the terminator too. */
	if (found == NULL || c == '\0')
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

/* Eight groups of four digits, with an optional hyphen between any two */
static inline bool
reference_parse_uuid(const char *s, const char *end, Ulid *id)
{
	if (end - s >= 2 && s[0] == '{' && end[-1] == '}')
	{
		s++;
		end--;
	}
	for (int group = 0; group < 8; group++)
	{
		if (group > 0 && s < end && *s == '-')
			s++;
		for (int i = 0; i < 4; i++)
		{
			int			c;

			if (s == end)
				return false;
			c = toupper((unsigned char) *s++);
			if (!reference_append(id, "0123456789ABCDEF", c))
				return false;
		}
	}
	return s == end;
}

static inline bool
reference_parse(const char *s, size_t len, Ulid *id)
{
	for (; len > 0 && isspace((unsigned char) *s); len--)
		s++;
	while (len > 0 && isspace((unsigned char) s[len - 1]))
		len--;

	memset(id, 0, sizeof(Ulid));
	if (len != 26)
		return reference_parse_uuid(s, s + len, id);
	for (size_t i = 0; i < len; i++)
	{
		int			c = toupper((unsigned char) s[i]);

		if (c == 'I' || c == 'L')
			c = '1';
		else if (c == 'O')
			c = '0';
		if (!reference_append(id, REFERENCE_BASE32, c))
			return false;
	}
	return true;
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
		return status == ULID_PARSE_OK && memcmp(&got, &want, ULID_LEN) == 0;
	if (status == ULID_PARSE_OK || fault.start + fault.length > len)
		return false;
	if (status != ULID_PARSE_BAD_CHAR && status != ULID_PARSE_UUID_CHAR)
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
