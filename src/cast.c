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

	PG_RETURN_ULID_P(ulid_from_string(VARDATA_ANY(str), VARSIZE_ANY_EXHDR(str), NULL));
}

/*
 * Drop the input collation from the cast.  The parser has no use for it, and
 * postgres_fdw would not ship "id = $1::text" while it is there.  Any other
 * function must stay a call, or it would be sent as the cast.
 */
Datum
ulid_from_text_support(PG_FUNCTION_ARGS)
{
	Node	   *request = (Node *) PG_GETARG_POINTER(0);
	FuncExpr   *call;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);

	call = ((SupportRequestSimplify *) request)->fcall;
	PG_RETURN_POINTER(makeFuncExpr(call->funcid, call->funcresulttype, call->args,
								   InvalidOid, InvalidOid,
								   ulid_function_address(call->funcid) == ulid_from_text ? COERCE_EXPLICIT_CAST : COERCE_EXPLICIT_CALL));
}

Datum
ulid_from_prefixed(PG_FUNCTION_ARGS)
{
	text	   *str = PG_GETARG_TEXT_PP(0);
	char	   *prefix = text_to_cstring(PG_GETARG_TEXT_PP(1));
	Ulid	   *id = palloc(sizeof(Ulid));
	UlidParseFault fault;
	UlidParseStatus status = ulid_parse_prefixed(VARDATA_ANY(str), VARSIZE_ANY_EXHDR(str), prefix, id, &fault);

	if (status != ULID_PARSE_OK)
		ulid_prefixed_error(VARDATA_ANY(str), VARSIZE_ANY_EXHDR(str), prefix, status, &fault);
	PG_RETURN_ULID_P(id);
}

/* ulid_to_uuid() and ulid_from_uuid() */
Datum
ulid_same_bytes(PG_FUNCTION_ARGS)
{
	PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}

Datum
ulid_from_bytea(PG_FUNCTION_ARGS)
{
	bytea	   *bytes = PG_GETARG_BYTEA_PP(0);

	PG_RETURN_ULID_P(ulid_from_binary(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)));
}

Datum
ulid_randomness(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(ulid_make_bytea(PG_GETARG_ULID_P(0)->data + ULID_TIME_LEN,
									  ULID_RANDOM_LEN));
}
