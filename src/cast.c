/*
 * cast.c
 *	  Conversions between ulid and strings, uuid and bytea.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"

#include "catalog.h"

PG_FUNCTION_INFO_V1(ulid_from_text);
PG_FUNCTION_INFO_V1(ulid_from_text_support);
PG_FUNCTION_INFO_V1(ulid_from_prefixed);
PG_FUNCTION_INFO_V1(ulid_same_bytes);
PG_FUNCTION_INFO_V1(ulid_from_bytea);
PG_FUNCTION_INFO_V1(ulid_randomness);

Datum
ulid_from_text(PG_FUNCTION_ARGS)
{
	text	   *str = PG_GETARG_TEXT_PP(0);
	size_t		len = VARSIZE_ANY_EXHDR(str);

	PG_RETURN_ULID_P(ulid_from_string(VARDATA_ANY(str), len, NULL));
}

/*
 * Planner support for the functions that read a string: restate the call
 * without its input collation.
 *
 * Parsing an id takes no notice of a collation.  But postgres_fdw sends no call
 * whose collation comes from a local value, so it would fetch the whole table
 * for "id = $1::text".
 */
Datum
ulid_from_text_support(PG_FUNCTION_ARGS)
{
	Node	   *request = (Node *) PG_GETARG_POINTER(0);
	FuncExpr   *call;
	CoercionForm form;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	call = ((SupportRequestSimplify *) request)->fcall;

	/*
	 * postgres_fdw deparses by this form.  If ulid_or_null(x) were marked as
	 * a cast, the other server would get x::ulid, which fails on bad input.
	 */
	if (ulid_function_address(call->funcid) == ulid_from_text)
		form = COERCE_EXPLICIT_CAST;
	else
		form = COERCE_EXPLICIT_CALL;

	PG_RETURN_POINTER(makeFuncExpr(call->funcid, call->funcresulttype,
								   call->args, InvalidOid, InvalidOid, form));
}

Datum
ulid_from_prefixed(PG_FUNCTION_ARGS)
{
	text	   *value = PG_GETARG_TEXT_PP(0);
	char	   *prefix = text_to_cstring(PG_GETARG_TEXT_PP(1));
	const char *str = VARDATA_ANY(value);
	size_t		len = VARSIZE_ANY_EXHDR(value);
	Ulid	   *id = palloc(sizeof(Ulid));
	UlidParseFault fault;
	UlidParseStatus status;

	status = ulid_parse_prefixed(str, len, prefix, id, &fault);
	if (status != ULID_PARSE_OK)
		ulid_prefixed_error(str, len, prefix, status, &fault);
	PG_RETURN_ULID_P(id);
}

/*
 * A ulid, a ulid_lower and a uuid are stored alike, so this one function is
 * behind ulid_to_uuid(), ulid_from_uuid() and ulid_lower_from(ulid).
 */
Datum
ulid_same_bytes(PG_FUNCTION_ARGS)
{
	PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}

Datum
ulid_from_bytea(PG_FUNCTION_ARGS)
{
	bytea	   *bytes = PG_GETARG_BYTEA_PP(0);
	size_t		len = VARSIZE_ANY_EXHDR(bytes);

	PG_RETURN_ULID_P(ulid_from_binary(VARDATA_ANY(bytes), len));
}

Datum
ulid_randomness(PG_FUNCTION_ARGS)
{
	const Ulid *id = PG_GETARG_ULID_P(0);
	const unsigned char *randomness = id->data + ULID_TIME_LEN;

	PG_RETURN_BYTEA_P(ulid_make_bytea(randomness, ULID_RANDOM_LEN));
}
