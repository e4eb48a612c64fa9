/*
 * type.c
 *	  The ulid type: input and output, comparison and hashing.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "libpq/pqformat.h"

#include "ulid.h"

PG_FUNCTION_INFO_V1(ulid_in);
PG_FUNCTION_INFO_V1(ulid_out);
PG_FUNCTION_INFO_V1(ulid_lower_out);
PG_FUNCTION_INFO_V1(ulid_recv);
PG_FUNCTION_INFO_V1(ulid_send);
PG_FUNCTION_INFO_V1(ulid_is_valid);
PG_FUNCTION_INFO_V1(ulid_or_null);
PG_FUNCTION_INFO_V1(ulid_eq);
PG_FUNCTION_INFO_V1(ulid_ne);
PG_FUNCTION_INFO_V1(ulid_lt);
PG_FUNCTION_INFO_V1(ulid_le);
PG_FUNCTION_INFO_V1(ulid_gt);
PG_FUNCTION_INFO_V1(ulid_ge);
PG_FUNCTION_INFO_V1(ulid_cmp);
PG_FUNCTION_INFO_V1(ulid_smaller);
PG_FUNCTION_INFO_V1(ulid_larger);
PG_FUNCTION_INFO_V1(ulid_hash);
PG_FUNCTION_INFO_V1(ulid_hash_extended);

/*
 * Parse a ULID or a UUID.  The string needs no terminator.
 *
 * Bad input raises an error, unless escontext asks for a soft one.  The result
 * is then meaningless, and the server ignores it.
 */
Ulid *
ulid_from_string(const char *str, size_t len, struct Node *escontext)
{
	Ulid	   *id = palloc(sizeof(Ulid));
	UlidParseFault fault;
	UlidParseStatus status = ulid_parse(str, len, id, &fault);

	if (unlikely(status != ULID_PARSE_OK))
		ulid_syntax_error(str, len, status, &fault, escontext);
	return id;
}

/*
 * Read the binary form, which is the 16 bytes and nothing else.  A client that
 * sends 26 bytes has most likely put the text into a binary parameter.
 */
Ulid *
ulid_from_binary(const char *bytes, size_t len)
{
	if (len != ULID_LEN)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				 errmsg("invalid length for a binary value of type %s", "ulid"),
				 errdetail("Expected %d bytes, got %zu.", ULID_LEN, len),
				 len == ULID_TEXT_LEN ?
				 errhint("The binary form is the raw bytes of the id, not its text.") : 0));
	return ulid_copy(bytes);
}

bytea *
ulid_make_bytea(const void *bytes, size_t len)
{
	bytea	   *result = palloc(VARHDRSZ + len);

	SET_VARSIZE(result, VARHDRSZ + len);
	memcpy(VARDATA(result), bytes, len);
	return result;
}

Datum
ulid_in(PG_FUNCTION_ARGS)
{
	const char *str = PG_GETARG_CSTRING(0);

	PG_RETURN_ULID_P(ulid_from_string(str, strlen(str), fcinfo->context));
}

char *
ulid_to_string(const Ulid *id, bool lower)
{
	char	   *str = palloc(ULID_TEXT_LEN + 1);

	ulid_encode(id, str);
	str[ULID_TEXT_LEN] = '\0';

	if (lower)
	{
		/* The numerals have this bit already, so only letters change. */
		for (int i = 0; i < ULID_TEXT_LEN; i++)
			str[i] |= ULID_LOWER_CASE_BIT;
	}
	return str;
}

Datum
ulid_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(ulid_to_string(PG_GETARG_ULID_P(0), false));
}

Datum
ulid_lower_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(ulid_to_string(PG_GETARG_ULID_P(0), true));
}

/* The server hands over a buffer that holds this one value. */
Datum
ulid_recv(PG_FUNCTION_ARGS)
{
	StringInfo	buf = (StringInfo) PG_GETARG_POINTER(0);
	int			len = buf->len - buf->cursor;

	PG_RETURN_ULID_P(ulid_from_binary(pq_getmsgbytes(buf, len), len));
}

Datum
ulid_send(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(ulid_make_bytea(PG_GETARG_ULID_P(0), ULID_LEN));
}

/* Parse a text datum into *id.  Bad input gives false, and never an error. */
bool
ulid_read_text(Datum value, Ulid *id)
{
	text	   *str = DatumGetTextPP(value);
	size_t		len = VARSIZE_ANY_EXHDR(str);
	UlidParseFault fault;

	return ulid_parse(VARDATA_ANY(str), len, id, &fault) == ULID_PARSE_OK;
}

Datum
ulid_is_valid(PG_FUNCTION_ARGS)
{
	Ulid		id;

	PG_RETURN_BOOL(ulid_read_text(PG_GETARG_DATUM(0), &id));
}

Datum
ulid_or_null(PG_FUNCTION_ARGS)
{
	Ulid		id;

	if (!ulid_read_text(PG_GETARG_DATUM(0), &id))
		PG_RETURN_NULL();
	PG_RETURN_ULID_P(ulid_copy(&id));
}

static inline int
compare_args(FunctionCallInfo fcinfo)
{
	return ulid_compare(PG_GETARG_ULID_P(0), PG_GETARG_ULID_P(1));
}

Datum
ulid_eq(PG_FUNCTION_ARGS)
{
	const Ulid *a = PG_GETARG_ULID_P(0);
	const Ulid *b = PG_GETARG_ULID_P(1);

	PG_RETURN_BOOL(memcmp(a, b, ULID_LEN) == 0);
}

Datum
ulid_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo) != 0);
}

Datum
ulid_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo) < 0);
}

Datum
ulid_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo) <= 0);
}

Datum
ulid_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo) > 0);
}

Datum
ulid_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo) >= 0);
}

Datum
ulid_cmp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_args(fcinfo));
}

Datum
ulid_smaller(PG_FUNCTION_ARGS)
{
	if (compare_args(fcinfo) <= 0)
		PG_RETURN_DATUM(PG_GETARG_DATUM(0));
	PG_RETURN_DATUM(PG_GETARG_DATUM(1));
}

Datum
ulid_larger(PG_FUNCTION_ARGS)
{
	if (compare_args(fcinfo) >= 0)
		PG_RETURN_DATUM(PG_GETARG_DATUM(0));
	PG_RETURN_DATUM(PG_GETARG_DATUM(1));
}

/*
 * Both hashes equal uuid's for the same bytes, so a converted key stays in its
 * hash partition.  They are stored on disk and can never change.
 */
Datum
ulid_hash(PG_FUNCTION_ARGS)
{
	return hash_any(PG_GETARG_ULID_P(0)->data, ULID_LEN);
}

Datum
ulid_hash_extended(PG_FUNCTION_ARGS)
{
	return hash_any_extended(PG_GETARG_ULID_P(0)->data, ULID_LEN,
							 PG_GETARG_INT64(1));
}
