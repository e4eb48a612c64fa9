/*
 * almost_id.c
 *	  Recognize strings that the parser refuses, but that have an id in them.
 *
 * Such a string needs other advice than one that is no id at all.  Above all it
 * must not be read with ulid_or_null(), which would turn a good id into NULL.
 */
#include "postgres.h"

#include <ctype.h>

#include "almost_id.h"
#include "ulid.h"

/* A longer string is taken for text that merely mentions an id. */
#define MAX_EXAMINED 128

/* These tests, unlike those of <ctype.h>, do not depend on the locale. */
static bool
is_letter(char c)
{
	return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

static bool
is_letter_or_digit(char c)
{
	return is_letter(c) || (c >= '0' && c <= '9');
}

static bool
is_id(const char *str, size_t len)
{
	Ulid		id;
	UlidParseFault fault;

	return ulid_parse(str, len, &id, &fault) == ULID_PARSE_OK;
}

/*
 * Returns the length of a prefix that stands before a valid id, or 0.
 *
 * A prefix starts with a letter.  It ends in a separator, as "order_" does, or
 * is a word of two letters or more, as "usr" is.  Anything else, such as one
 * letter, could as well be a slip in typing the id.
 */
size_t
ulid_prefix_length(const char *value, size_t len)
{
	bool		all_letters = true;

	if (len <= ULID_TEXT_LEN || len > MAX_EXAMINED || !is_letter(value[0]))
		return 0;

	for (size_t length = 1; length <= len - ULID_TEXT_LEN; length++)
	{
		char		last = value[length - 1];
		bool		is_word;

		if (IS_HIGHBIT_SET(last))
			break;
		if (!is_letter(last))
			all_letters = false;

		is_word = all_letters && length > 1;
		if (is_letter_or_digit(last) && !is_word)
			continue;

		/* The parser would skip a space, but it belongs to the prefix. */
		if (isspace((unsigned char) value[length]))
			continue;

		if (is_id(value + length, len - length))
			return length;
	}
	return 0;
}

/*
 * Would the value be an id, if all but its letters and digits were removed?
 * Quotes, a no-break space and a hyphen after the time are such strays.
 */
bool
ulid_has_stray_characters(const char *value, size_t len)
{
	char		kept[MAX_EXAMINED];
	size_t		kept_len = 0;

	if (len <= ULID_TEXT_LEN || len > MAX_EXAMINED)
		return false;

	for (size_t i = 0; i < len; i++)
	{
		if (is_letter_or_digit(value[i]))
			kept[kept_len++] = value[i];
	}
	return kept_len >= ULID_TEXT_LEN && is_id(kept, kept_len);
}

/*
 * Has the value enough letters and digits for an id?  If not, there is surely
 * none in it, whatever was put before it, after it or in its middle.
 */
bool
ulid_might_contain_id(const char *value, size_t len)
{
	size_t		count = 0;

	for (size_t i = 0; i < len && count < ULID_TEXT_LEN; i++)
	{
		if (is_letter_or_digit(value[i]))
			count++;
	}
	return count == ULID_TEXT_LEN;
}
