/*
 * crockford.h
 *	  Conversion between a ULID and its text.
 */
#ifndef CROCKFORD_H
#define CROCKFORD_H

#include "bytes.h"

#define ULID_TEXT_LEN 26

/* In ASCII, setting this bit turns a capital letter into a small one. */
#define ULID_LOWER_CASE_BIT 0x20

typedef enum UlidParseStatus
{
	ULID_PARSE_OK,
	ULID_PARSE_OVERFLOW,		/* well formed, but more than 128 bits */
	ULID_PARSE_BAD_LENGTH,		/* all digits, but not 26 of them */
	ULID_PARSE_BAD_CHAR,		/* no digit of a ULID */
	ULID_PARSE_BAD_PREFIX,		/* not the one that was asked for */
	ULID_PARSE_UUID_LENGTH,		/* like a UUID, but without 32 digits */
	ULID_PARSE_UUID_CHAR,		/* like a UUID, up to this character */
	ULID_PARSE_UUID_BRACE		/* a UUID without its closing brace */
} UlidParseStatus;

/* Where a parse went wrong, in bytes from the start of the input */
typedef struct UlidParseFault
{
	size_t		start;			/* of the value, after white space */
	size_t		length;			/* of the value, without white space */
	size_t		bad_char;		/* the first character to blame */
	size_t		hex_digits;		/* how many a would-be UUID has */
} UlidParseFault;

/* Writes ULID_TEXT_LEN characters and no terminator. */
extern void ulid_encode(const Ulid *id, char *out);

/* str needs no terminator.  *id is valid on success, *fault on failure. */
extern UlidParseStatus ulid_parse(const char *str, size_t len, Ulid *id,
								  UlidParseFault *fault);

/*
 * Do the same for exactly this prefix followed by a ULID, and not by a UUID.
 * *fault describes what follows the prefix, unless the prefix itself is wrong.
 */
extern UlidParseStatus ulid_parse_prefixed(const char *str, size_t len,
										   const char *prefix, Ulid *id,
										   UlidParseFault *fault);

#endif							/* CROCKFORD_H */
