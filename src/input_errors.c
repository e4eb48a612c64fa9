/*
 * input_errors.c
 *	  Tell the user why a string is not a ulid.
 */
#include "postgres.h"

#include <ctype.h>

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "ulid.h"

#define MAX_QUOTED_CHARS	64
#define DIGITS				"0123456789"
#define LETTERS				"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define UTF8_BOM			"\xEF\xBB\xBF"

/* SQL_ASCII says nothing of its bytes, and they are most often UTF-8. */
static int
encoding_of(const char *str, size_t len)
{
	int			head = (int) Min(len, (size_t) 8 * MAX_QUOTED_CHARS);
	int			cut = (size_t) head < len ? 3 : 0;	/* at most, of a character */

	if (GetDatabaseEncoding() == PG_SQL_ASCII && pg_encoding_verifymbstr(PG_UTF8, str, head) >= head - cut)
		return PG_UTF8;
	return GetDatabaseEncoding();
}

/* The bytes of str that fit the limit, never splitting a character */
int
ulid_clip(const char *str, size_t len, int limit)
{
	return pg_encoding_mbcliplen(encoding_of(str, len), str, (int) len, limit);
}

static char *
first_chars(const char *str, size_t len, int nchars)
{
	int			encoding = encoding_of(str, len);
	size_t		bytes = 0;

	while (nchars-- > 0 && bytes < len)
		bytes += pg_encoding_mblen(encoding, str + bytes);
	return pnstrdup(str, Min(bytes, len));
}

char *
ulid_quote_input(const char *str, size_t len)
{
	char	   *head = first_chars(str, len, MAX_QUOTED_CHARS);

	return strlen(head) < len ? psprintf("%s...", head) : head;
}

/* Add the code of any character that might not show, like a no-break space. */
static char *
describe_char(const char *str, size_t len)
{
	const unsigned char *c = (const unsigned char *) first_chars(str, len, 1);

	if (*c < ' ' || *c == 0x7F)
		return psprintf("U+%04X", *c);
	if (IS_HIGHBIT_SET(*c) && encoding_of(str, len) == PG_UTF8)
		return psprintf("\"%s\" (U+%04X)", c, (unsigned int) utf8_to_unicode(c));
	return psprintf("\"%s\"", c);
}

/*
 * Core's date parser would know better, but it depends on settings and can
 * throw errors of its own.
 */
static bool
looks_like_time(const char *value)
{
	static const char *const words[] = {
		"now", "today", "tomorrow", "yesterday", "epoch", "infinity", "-infinity"
	};
	size_t		first = strspn(value, DIGITS);
	const char *rest = value + first;
	size_t		second;

	for (size_t i = 0; i < lengthof(words); i++)
	{
		if (pg_strcasecmp(value, words[i]) == 0)
			return true;
	}

	/* 20260131 */
	if (first == 8 && (*rest == '\0' || *rest == ' '))
		return true;

	/* 2026-01-31, 1/31/2026 or 31.1.2026, and whatever follows */
	if (first < 1 || first > 5 || (*rest != '-' && *rest != '/' && *rest != '.'))
		return false;
	second = strspn(rest + 1, DIGITS);
	return (second == 1 || second == 2) && rest[second + 1] == *rest;
}

/*
 * The length of a prefix such as "order_" or "usr" before a valid id, or 0.  A
 * prefix that could be a mistyped part of the id does not count.
 */
static size_t
prefix_length(const char *value, size_t len)
{
	bool		all_letters = true;

	if (len == 0 || len > 2 * (size_t) MAX_QUOTED_CHARS || strchr(LETTERS, value[0]) == NULL)
		return 0;
	for (size_t n = 1; n < Min(len, MAX_QUOTED_CHARS); n++)
	{
		Ulid		id;
		UlidParseFault fault;

		if (IS_HIGHBIT_SET(value[n - 1]))
			break;
		all_letters &= strchr(LETTERS, value[n - 1]) != NULL;
		if ((strchr(LETTERS DIGITS, value[n - 1]) == NULL || (all_letters && n > 1)) &&
			!isspace((unsigned char) value[n]) && ulid_parse(value + n, len - n, &id, &fault) == ULID_PARSE_OK)
			return n;
	}
	return 0;
}

static int
errdetail_fault(const char *str, size_t len, UlidParseStatus status,
				const UlidParseFault *fault)
{
	switch (status)
	{
		case ULID_PARSE_BAD_CHAR:
			return errdetail("Character %s at position %d is not valid.",
							 describe_char(str + fault->bad_char, len - fault->bad_char),
							 pg_mbstrlen_with_len(str, (int) fault->bad_char) + 1);
		case ULID_PARSE_UUID_CHAR:
			return errdetail("Character %s at position %zu is not valid there in a UUID.",
							 describe_char(str + fault->bad_char, len - fault->bad_char),
							 fault->bad_char + 1);
		case ULID_PARSE_UUID_LENGTH:
			return errdetail("A UUID has 32 hexadecimal digits, but this has %zu.", fault->hex_digits);
		case ULID_PARSE_UUID_BRACE:
			return errdetail("The closing brace is missing.");
		default:
			return errdetail("The length is %zu, but a ULID has %d characters, and a UUID has 32 hexadecimal digits.",
							 fault->length, ULID_TEXT_LEN);
	}
}

static bool
errhint_for_start(const char *value)
{
	if (strncmp(value, UTF8_BOM, strlen(UTF8_BOM)) != 0)
		return false;
	errhint("The value starts with a byte order mark. Save the file without one, or give it a header line.");
	return true;
}

/* A character that might not show is named, unless the prefix starts with it too. */
static int
errdetail_prefix(const char *str, size_t len, const char *prefix)
{
	size_t		start = 0;

	while (start < len && !IS_HIGHBIT_SET(str[start]) && isspace((unsigned char) str[start]))
		start++;
	if (start == len || str[start] == prefix[0] || (str[start] > ' ' && !IS_HIGHBIT_SET(str[start])))
		return errdetail("The value does not start with the prefix \"%s\".", ulid_quote_input(prefix, strlen(prefix)));
	errhint_for_start(first_chars(str + start, len - start, MAX_QUOTED_CHARS));
	return errdetail("The value starts with character %s, and not with the prefix \"%s\".",
					 describe_char(str + start, len - start), ulid_quote_input(prefix, strlen(prefix)));
}

/* Add the detail, and a hint if the cause is a familiar one. */
static int
errdetail_and_hint(const char *str, size_t len, UlidParseStatus status,
				   const UlidParseFault *fault)
{
	const char *value = first_chars(str + fault->start, fault->length, MAX_QUOTED_CHARS);
	size_t		prefix = prefix_length(str + fault->start, fault->length);

	if (prefix > 0)
	{
		errdetail("The value is a valid id behind the prefix \"%.*s\".", (int) prefix, value);
		if (fault->length - prefix != ULID_TEXT_LEN)
			return errhint("Remove the prefix. Only a ULID can be read with one, and this is a UUID.");
		return errhint("Read it with ulid_from_prefixed(value, %s).", quote_literal_cstr(pnstrdup(value, prefix)));
	}
	if (strncmp(value, "\\x", 2) == 0)
	{
		errdetail("The value is the text form of a bytea.");
		return errhint("Cast it to bytea first, as in value::bytea::ulid.");
	}

	errdetail_fault(str, len, status, fault);
	if (looks_like_time(value))
		return errhint("To compare a ulid with a time, cast the value to timestamptz. "
					   "Where an id is needed, as in a partition bound, write ulid_min(value).");
	return errhint_for_start(value) ? 0 : errhint("Where a value need not be an id, read it with ulid_or_null(value).");
}

/* Report the failure of ulid_parse(); returns only for a soft error. */
void
ulid_syntax_error(const char *str, size_t len, UlidParseStatus status,
				  const UlidParseFault *fault, struct Node *escontext)
{
	if (status == ULID_PARSE_OVERFLOW)
		errsave(escontext,
				(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				 errmsg("value \"%s\" is out of range for type %s",
						ulid_quote_input(str, len), "ulid"),
				 errdetail("The largest ULID is 7ZZZZZZZZZZZZZZZZZZZZZZZZZ.")));
	else
		errsave(escontext,
				(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				 errmsg("invalid input syntax for type %s: \"%s\"",
						"ulid", ulid_quote_input(str, len)),
				 errdetail_and_hint(str, len, status, fault)));
}

/* Report the failure of ulid_parse_prefixed(). */
void
ulid_prefixed_error(const char *str, size_t len, const char *prefix, UlidParseStatus status,
					const UlidParseFault *fault)
{
	if (status == ULID_PARSE_OVERFLOW)
		ulid_syntax_error(str, len, status, fault, NULL);
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			 errmsg("invalid input syntax for type %s: \"%s\"", "ulid", ulid_quote_input(str, len)),
			 status == ULID_PARSE_BAD_PREFIX ?
			 errdetail_prefix(str, len, prefix) :
			 status == ULID_PARSE_BAD_LENGTH ?
			 errdetail("The length after the prefix is %zu, but a ULID has %d characters.", fault->length, ULID_TEXT_LEN) :
			 errdetail_fault(str, len, status, fault)));
}
