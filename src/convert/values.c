/*
 * values.c
 *	  Which types can be converted, and what becomes of one value.
 *
 * The survey and the conversion both go by this file, so that they cannot
 * disagree about a value.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "almost_id.h"
#include "convert/convert.h"
#include "milliseconds.h"

/*
 * Returns the strictest target, with the type ulid.  funcid must be one of the
 * extension's functions, because the types are looked up in its schema.
 */
UlidTarget
ulid_target(Oid funcid)
{
	Oid			schema = get_func_namespace(funcid);
	UlidTarget	target;

	target.ulid = ulid_type_in(schema, "ulid");
	target.lower = ulid_type_in(schema, "ulid_lower");
	target.type = target.ulid;
	target.respell = false;
	target.timeless = false;
	return target;
}

bool
ulid_is_string_type(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

/* Is this an array, or a domain over one? */
bool
ulid_is_array_type(Oid type)
{
	return OidIsValid(get_base_element_type(type));
}

/* Returns the type of a column's values, under any domain or array. */
Oid
ulid_value_type(Oid type)
{
	Oid			element = get_base_element_type(type);

	if (OidIsValid(element))
		return getBaseType(element);
	return getBaseType(type);
}

bool
ulid_is_convertible(const UlidTarget *target, Oid type)
{
	Oid			value_type = ulid_value_type(type);

	return ulid_is_string_type(value_type) ||
		value_type == UUIDOID || value_type == BYTEAOID ||
		value_type == target->ulid || value_type == target->lower;
}

/* Returns the type that a column of this type is converted to. */
Oid
ulid_new_type(const UlidTarget *target, Oid type)
{
	if (ulid_is_array_type(type))
		return get_array_type(target->type);
	return target->type;
}

/*
 * Is an id's time nonsense, as that of a random UUID nearly always is?  All
 * zeros is a common stand-in for "none", and passes.
 */
static bool
lacks_time(const Ulid *id)
{
	static const Ulid all_zeros;
	TimestampTz made = ulid_get_time(id);
	TimestampTz latest = GetCurrentStatementStartTimestamp() + ULID_MAX_AHEAD;

	if (ulid_compare(id, &all_zeros) == 0)
		return false;
	return made < ULID_MIN_REAL_TIME || made > latest;
}

/* Compares a string with the way in which the id that it spells is printed. */
static UlidSpelling
spelling_of_id(const char *str, size_t len, const Ulid *id)
{
	char		printed[ULID_TEXT_LEN];
	bool		has_upper = false;
	bool		has_lower = false;

	if (len != ULID_TEXT_LEN)
		return ULID_OTHER_SPELLING;

	ulid_encode(id, printed);
	for (int i = 0; i < ULID_TEXT_LEN; i++)
	{
		bool		is_letter = printed[i] >= 'A';

		if (is_letter && str[i] == printed[i])
			has_upper = true;
		else if (is_letter && str[i] == printed[i] + ('a' - 'A'))
			has_lower = true;
		else if (str[i] != printed[i])
			return ULID_OTHER_SPELLING;
	}

	if (has_upper && has_lower)
		return ULID_MIXED_CASE;
	if (has_upper)
		return ULID_UPPER_CASE;
	if (has_lower)
		return ULID_LOWER_CASE;
	return ULID_ONLY_DIGITS;
}

static void
examine_string(UlidValue *value)
{
	text	   *string = DatumGetTextPP(value->datum);
	const char *str = VARDATA_ANY(string);
	size_t		len = VARSIZE_ANY_EXHDR(string);
	Ulid		id;
	UlidParseFault fault;

	if (ulid_parse(str, len, &id, &fault) == ULID_PARSE_OK)
	{
		value->spelling = spelling_of_id(str, len, &id);
		value->lacks_time = lacks_time(&id);
	}
	else if (ulid_prefix_length(str + fault.start, fault.length) > 0)
		value->spelling = ULID_WITH_PREFIX;
	else if (ulid_has_stray_characters(str + fault.start, fault.length))
		value->spelling = ULID_WITH_STRAY;
	else
		value->spelling = ULID_NO_ID;
}

static void
examine_bytea(UlidValue *value)
{
	bytea	   *bytes = DatumGetByteaPP(value->datum);
	Ulid		id;

	if (VARSIZE_ANY_EXHDR(bytes) != ULID_LEN)
	{
		value->spelling = ULID_NO_ID;
		return;
	}

	memcpy(&id, VARDATA_ANY(bytes), ULID_LEN);
	value->spelling = ULID_AS_BYTES;
	value->lacks_time = lacks_time(&id);
}

static UlidValue *
examine(const UlidTarget *target, Datum datum, Oid type)
{
	UlidValue  *value = palloc0(sizeof(UlidValue));

	value->datum = datum;
	value->type = type;

	if (ulid_is_string_type(type))
		examine_string(value);
	else if (type == BYTEAOID)
		examine_bytea(value);
	else
	{
		/* The other three types have the same 16 bytes. */
		Assert(type == UUIDOID || type == target->ulid ||
			   type == target->lower);

		value->lacks_time = lacks_time(DatumGetUlidP(datum));
		if (type == target->ulid)
			value->spelling = ULID_UPPER_CASE;
		else if (type == target->lower)
			value->spelling = ULID_LOWER_CASE;
		else
			value->spelling = ULID_AS_BYTES;
	}
	return value;
}

/*
 * Returns a UlidValue for a datum that is not NULL, or one for each element of
 * an array that is not NULL.  The caller works out value_type and is_array,
 * so that it need do so only once for a column.
 */
List *
ulid_read_values(const UlidTarget *target, Datum datum, Oid value_type,
				 bool is_array)
{
	List	   *values = NIL;
	ArrayIterator iterator;
	Datum		element;
	bool		isnull;

	if (!is_array)
		return list_make1(examine(target, datum, value_type));

	iterator = array_create_iterator(DatumGetArrayTypeP(datum), 0, NULL);
	while (array_iterate(iterator, &element, &isnull))
	{
		if (!isnull)
			values = lappend(values, examine(target, element, value_type));
	}
	array_free_iterator(iterator);
	return values;
}

/* Would a conversion to this target keep the value, and if not, why not? */
UlidVerdict
ulid_judge(const UlidTarget *target, const UlidValue *value)
{
	bool		keeps_text = false;

	switch (value->spelling)
	{
		case ULID_WITH_PREFIX:
		case ULID_WITH_STRAY:
		case ULID_NO_ID:
			return ULID_UNREADABLE;
		case ULID_AS_BYTES:
			/* Whoever converts a uuid asks for other text by doing so. */
		case ULID_ONLY_DIGITS:
			keeps_text = true;
			break;
		case ULID_UPPER_CASE:
			keeps_text = target->type == target->ulid;
			break;
		case ULID_LOWER_CASE:
			keeps_text = target->type == target->lower;
			break;
		case ULID_MIXED_CASE:
		case ULID_OTHER_SPELLING:
			break;
	}

	if (!keeps_text && !target->respell)
		return ULID_RESPELT;
	if (value->lacks_time && !target->timeless)
		return ULID_TIMELESS;
	return ULID_KEPT;
}

/*
 * Would a constant in a default or a check be kept?  It is held to the same
 * rules as the rows, except that it need hold no time.
 */
bool
ulid_keeps_constant(const UlidTarget *target, const Const *constant)
{
	Oid			type = constant->consttype;
	List	   *values;
	ListCell   *cell;

	Assert(!constant->constisnull);

	values = ulid_read_values(target, constant->constvalue,
							  ulid_value_type(type), ulid_is_array_type(type));
	foreach(cell, values)
	{
		UlidVerdict verdict = ulid_judge(target, lfirst(cell));

		if (verdict != ULID_KEPT && verdict != ULID_TIMELESS)
			return false;
	}
	return true;
}

/* Returns as much of a value's text as belongs in a message. */
char *
ulid_quote_value(const UlidValue *value)
{
	Oid			output_function;
	bool		is_varlena;
	char	   *printed;

	getTypeOutputInfo(value->type, &output_function, &is_varlena);
	printed = OidOutputFunctionCall(output_function, value->datum);
	return ulid_quote_input(printed, strlen(printed));
}
