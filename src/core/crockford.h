/*
 * crockford.h
 *	  Conversion between a ULID and its text.
 */
#ifndef CROCKFORD_H
#define CROCKFORD_H

#include "bytes.h"

#define ULID_TEXT_LEN 26

typedef enum UlidParseStatus
{
	ULID_PARSE_OK,
	ULID_PARSE_BAD_LENGTH,
	ULID_PARSE_BAD_CHAR,
	ULID_PARSE_OVERFLOW			/* well formed, but more than 128 bits */
} UlidParseStatus;

/* Where a parse went wrong, in bytes from the start of the input */
typedef struct UlidParseFault
{
	size_t		start;			/* of the value, after white space */
	size_t		length;			/* of the value, without white space */
	size_t		bad_char;		/* only ASCII comes before it */
} UlidParseFault;

/* Writes ULID_TEXT_LEN characters and no terminator. */
extern void ulid_encode(const Ulid *id, char *out);

/* str needs no terminator.  *id is valid on success, *fault on failure. */
extern UlidParseStatus ulid_parse(const char *str, size_t len, Ulid *id,
								  UlidParseFault *fault);

#endif							/* CROCKFORD_H */
