/*
 * input_errors.c
 *	  Tell the user why a string is not a ulid.
 *
 * The parser only reports where it stopped.  This file turns that into a
 * message, and recognizes the usual causes, such as a prefix or a date.  The
 * input can be a gigabyte long and has no terminator, so only its start is
 * ever copied or quoted.
 */
#include "postgres.h"

#include <ctype.h>

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "almost_id.h"
#include "ulid.h"

#define MAX_QUOTED_CHARS	64
#define DIGITS				"0123456789"
#define UTF8_BOM			"\xEF\xBB\xBF"

static bool
is_white_space(char c)
{
	return !IS_HIGHBIT_SET(c) && isspace((unsigned char) c);
}

/*
 * Returns the encoding by which to find the characters of a string.
 *
 * A database in SQL_ASCII says nothing of its bytes, but they are most often
 * UTF-8.  If a message split such a character, the server would refuse to send
 * it to a client that uses UTF-8, and the user would see that error instead.
 */
static int
encoding_of(const char *str, size_t len)
{
	int			examined;
	int			must_be_valid;

	if (GetDatabaseEncoding() != PG_SQL_ASCII)
		return GetDatabaseEncoding();

	/* Stopping early may leave up to three bytes of a cut character. */
	examined = (int) Min(len, (size_t) 8 * MAX_QUOTED_CHARS);
	must_be_valid = examined;
	if ((size_t) examined < len)
		must_be_valid -= 3;

	if (pg_encoding_verifymbstr(PG_UTF8, str, examined) >= must_be_valid)
		return PG_UTF8;
	return PG_SQL_ASCII;
}

/* Returns how many bytes of str fit the limit without splitting a character. */
int
ulid_clip(const char *str, size_t len, int limit)
{
	return pg_encoding_mbcliplen(encoding_of(str, len), str, (int) len, limit);
}

/* Returns a terminated copy of at most nchars characters. */
static char *
first_chars(const char *str, size_t len, int nchars)
{
	int			encoding = encoding_of(str, len);
	size_t		bytes = 0;

	for (int i = 0; i < nchars && bytes < len; i++)
		bytes += pg_encoding_mblen(encoding, str + bytes);
	return pnstrdup(str, Min(bytes, len));
}

/* Returns as much of a user's input as belongs in a message. */
char *
ulid_quote_input(const char *str, size_t len)
{
	char	   *head = first_chars(str, len, MAX_QUOTED_CHARS);

	if (strlen(head) < len)
		return psprintf("%s...", head);
	return head;
}

/*
 * Names the first character of a string.  One that might not show, such as a
 * tab or a no-break space, is given its code.
 */
static char *
describe_char(const char *str, size_t len)
{
	char	   *character = first_chars(str, len, 1);
	const unsigned char *bytes = (const unsigned char *) character;

	if (bytes[0] < ' ' || bytes[0] == 0x7F)
		return psprintf("U+%04X", bytes[0]);
	if (IS_HIGHBIT_SET(bytes[0]) && encoding_of(str, len) == PG_UTF8)
		return psprintf("\"%s\" (U+%04X)", character,
						(unsigned int) utf8_to_unicode(bytes));
	return psprintf("\"%s\"", character);
}

/*
 * Was this meant as a time, as in WHERE id > '2026-01-31'?  The server's date
 * parser would know better, but it depends on settings and can throw errors of
 * its own.
 */
static bool
looks_like_time(const char *value)
{
	static const char *const words[] = {
		"now", "today", "tomorrow", "yesterday", "epoch",
		"infinity", "-infinity"
	};
	size_t		first_digits = strspn(value, DIGITS);
	char		separator = value[first_digits];
	const char *second_field;
	size_t		second_digits;

	for (size_t i = 0; i < lengthof(words); i++)
	{
		if (pg_strcasecmp(value, words[i]) == 0)
			return true;
	}

	/* A date can be written without separators, as 20260131. */
	if (first_digits == 8 && (separator == '\0' || separator == ' '))
		return true;

	/* Otherwise it starts like 2026-01-31, 1/31/2026 or 31.1.2026. */
	if (first_digits < 1 || first_digits > 5)
		return false;
	if (separator != '-' && separator != '/' && separator != '.')
		return false;

	second_field = value + first_digits + 1;
	second_digits = strspn(second_field, DIGITS);
	if (second_digits < 1 || second_digits > 2)
		return false;
	return second_field[second_digits] == separator;
}

/*
 * The functions from here to the two that raise the errors are called among
 * the arguments of ereport().  They return int, as errdetail() does.
 */

/* Adds the detail that says where the parser stopped. */
static int
errdetail_fault(const char *str, size_t len, UlidParseStatus status,
				const UlidParseFault *fault)
{
	char	   *character;
	int			position;

	if (status == ULID_PARSE_UUID_LENGTH)
		return errdetail("A UUID has 32 hexadecimal digits, but this has %zu.",
						 fault->hex_digits);
	if (status == ULID_PARSE_UUID_BRACE)
		return errdetail("The closing brace is missing.");
	if (status == ULID_PARSE_BAD_LENGTH)
		return errdetail("The length is %zu, but a ULID has %d characters, and a UUID has 32 hexadecimal digits.",
						 fault->length, ULID_TEXT_LEN);

	character = describe_char(str + fault->bad_char, len - fault->bad_char);
	position = pg_mbstrlen_with_len(str, (int) fault->bad_char) + 1;
	if (status == ULID_PARSE_UUID_CHAR)
		return errdetail("Character %s at position %d is not valid there in a UUID.",
						 character, position);

	Assert(status == ULID_PARSE_BAD_CHAR);
	return errdetail("Character %s at position %d is not valid.",
					 character, position);
}

/* Some programs write this mark before the first value of a CSV file. */
static bool
starts_with_bom(const char *value)
{
	return strncmp(value, UTF8_BOM, strlen(UTF8_BOM)) == 0;
}

static int
errhint_bom(void)
{
	return errhint("The value starts with a byte order mark. Save the file without one, or give it a header line.");
}

/* Explains a value that has an id after its first prefix_len bytes. */
static int
explain_prefix(const char *value, size_t len, size_t prefix_len)
{
	char	   *prefix = pnstrdup(value, prefix_len);

	errdetail("The value is a valid id behind the prefix \"%s\".", prefix);
	if (len - prefix_len != ULID_TEXT_LEN)
		return errhint("Remove the prefix. Only a ULID can be read with one, and this is a UUID.");
	return errhint("Read it with ulid_from_prefixed(value, %s).",
				   quote_literal_cstr(prefix));
}

/* Explains a failure of ulid_parse(), with a hint if the cause is familiar. */
static int
explain_failure(const char *str, size_t len, UlidParseStatus status,
				const UlidParseFault *fault)
{
	const char *value = str + fault->start;
	const char *head = first_chars(value, fault->length, MAX_QUOTED_CHARS);
	size_t		prefix_len = ulid_prefix_length(value, fault->length);

	if (prefix_len > 0)
		return explain_prefix(value, fault->length, prefix_len);
	if (strncmp(head, "\\x", 2) == 0)
	{
		errdetail("The value is the text form of a bytea.");
		return errhint("Cast it to bytea first, as in value::bytea::ulid.");
	}

	errdetail_fault(str, len, status, fault);
	if (looks_like_time(head))
		return errhint("To compare a ulid with a time, cast the value to timestamptz. "
					   "Where an id is needed, as in a partition bound, write ulid_min(value).");
	if (starts_with_bom(head))
		return errhint_bom();
	if (ulid_has_stray_characters(value, fault->length))
		return errhint("The value is a valid id once all but its letters and digits are removed.");

	/* The next hint would have a damaged id turned into NULL. */
	if (ulid_might_contain_id(value, fault->length))
		return 0;
	return errhint("Where a value need not be an id, read it with ulid_or_null(value).");
}

/*
 * Explains a value that lacks the prefix that was asked for.  If it starts
 * with a character that might not show, it would seem to have the prefix after
 * all, so that character is named.
 */
static int
explain_missing_prefix(const char *str, size_t len, const char *prefix)
{
	char	   *quoted = ulid_quote_input(prefix, strlen(prefix));
	bool		might_not_show = false;

	while (len > 0 && is_white_space(str[0]))
	{
		str++;
		len--;
	}

	if (len > 0 && str[0] != prefix[0])
		might_not_show = IS_HIGHBIT_SET(str[0]) || str[0] <= ' ';
	if (!might_not_show)
		return errdetail("The value does not start with the prefix \"%s\".",
						 quoted);

	if (starts_with_bom(first_chars(str, len, MAX_QUOTED_CHARS)))
		errhint_bom();
	return errdetail("The value starts with character %s, and not with the prefix \"%s\".",
					 describe_char(str, len), quoted);
}

/* Explains a failure of ulid_parse_prefixed(). */
static int
explain_prefixed_failure(const char *str, size_t len, const char *prefix,
						 UlidParseStatus status, const UlidParseFault *fault)
{
	if (status == ULID_PARSE_BAD_PREFIX)
		return explain_missing_prefix(str, len, prefix);
	if (status == ULID_PARSE_BAD_LENGTH)
		return errdetail("The length after the prefix is %zu, but a ULID has %d characters.",
						 fault->length, ULID_TEXT_LEN);
	return errdetail_fault(str, len, status, fault);
}

/*
 * Reports a failure of ulid_parse().  This returns only if escontext asks for
 * a soft error, as pg_input_is_valid() does.
 */
void
ulid_syntax_error(const char *str, size_t len, UlidParseStatus status,
				  const UlidParseFault *fault, struct Node *escontext)
{
	Assert(status != ULID_PARSE_OK);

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
				 explain_failure(str, len, status, fault)));
}

/* Reports a failure of ulid_parse_prefixed(), and does not return. */
void
ulid_prefixed_error(const char *str, size_t len, const char *prefix,
					UlidParseStatus status, const UlidParseFault *fault)
{
	Assert(status != ULID_PARSE_OK);

	if (status == ULID_PARSE_OVERFLOW)
		ulid_syntax_error(str, len, status, fault, NULL);

	ereport(ERROR,
			(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			 errmsg("invalid input syntax for type %s: \"%s\"",
					"ulid", ulid_quote_input(str, len)),
			 explain_prefixed_failure(str, len, prefix, status, fault)));
}
