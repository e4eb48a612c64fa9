/*
 * defaults.c
 *	  The default that a converted column gets.
 *
 * One that only draws random bits would give nonsense times, and is replaced.
 * Any other, like the current tenant, means something, and is only cast.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "convert/convert.h"

/* By name, since some come from extensions.  A user's own could do anything. */
static bool
is_random(Oid funcid)
{
	static const char *const names[] = {
		"random", "gen_random_uuid", "gen_random_bytes", "uuidv4",
		"uuid_generate_v1", "uuid_generate_v1mc", "uuid_generate_v4"
	};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		if (strcmp(get_func_name(funcid), names[i]) == 0)
			return funcid < FirstNormalObjectId || OidIsValid(getExtensionOfObject(ProcedureRelationId, funcid));
	}
	return false;
}

/* Anything but random bits, and the server's fixed functions of them, as in md5(random()::text) */
static bool
has_meaning(Node *node, void *found_random)
{
	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr))
	{
		Oid			funcid = ((FuncExpr *) node)->funcid;

		if (is_random(funcid))
			*(bool *) found_random = true;
		else if (funcid >= FirstNormalObjectId || func_volatile(funcid) != PROVOLATILE_IMMUTABLE)
			return true;
	}
	else if (!IsA(node, List) && !IsA(node, Const) && !IsA(node, RelabelType) && !IsA(node, CoerceViaIO) && !IsA(node, CoerceToDomain))
		return true;
	return expression_tree_walker(node, has_meaning, found_random);
}

/* A domain's default passes to the column. */
static Node *
default_of(Form_pg_attribute column)
{
	return column->atthasdef ? ulid_column_default(column->attrelid, column->attnum) : get_typdefault(column->atttypid);
}

/* A constant is held to the same rules as the rows. */
bool
ulid_keeps_default(const UlidTarget *target, Form_pg_attribute column)
{
	Const	   *constant = (Const *) strip_implicit_coercions(default_of(column));
	UlidTarget	any_time = *target;

	any_time.timeless = true;
	return constant == NULL || !IsA(constant, Const) || constant->constisnull || !ulid_is_convertible(target, constant->consttype) ||
		ulid_judge(&any_time, constant->consttype, &constant->constvalue) == ULID_KEPT;
}

/* NULL if it has none */
char *
ulid_new_default(const UlidTarget *target, Form_pg_attribute column)
{
	Node	   *old = default_of(column);
	bool		found_random = false;

	if (old == NULL)
		return NULL;
	if (!has_meaning(old, &found_random) && found_random && ulid_new_type(target, column->atttypid) == target->type)
		return psprintf("%s.gen_ordered_ulid()", quote_identifier(get_namespace_name(ulid_schema())));
	return psprintf("(%s)::%s", deparse_expression(old, NIL, false, false),
					format_type_be_qualified(ulid_new_type(target, column->atttypid)));
}
