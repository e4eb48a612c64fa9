/*
 * defaults.c
 *	  The default that a converted column gets.
 *
 * One that draws random bits would give nonsense times, and so may any volatile
 * default of a key.  Those are replaced.  Others, like the current tenant, mean
 * something, and are only cast.
 */
#include "postgres.h"

#include "catalog/pg_index.h"
#include "catalog/pg_proc.h"
#include "common/string.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "convert/convert.h"

/* What the functions in an expression do */
typedef struct Calls
{
	bool		is_volatile;
	bool		random;
	bool		timed;
} Calls;

/* By name, since most come from extensions or are written by hand */
static bool
note_call(Oid funcid, void *context)
{
	static const char *const random[] = {
		"random", "gen_random_uuid", "gen_random_bytes", "uuidv4",
		"uuid_generate_v1", "uuid_generate_v1mc", "uuid_generate_v4"
	};
	Calls	   *calls = context;
	const char *name = get_func_name(funcid);

	calls->is_volatile |= func_volatile(funcid) == PROVOLATILE_VOLATILE;
	calls->timed |= strcmp(name, "uuidv7") == 0 || strcmp(name, "uuid_generate_v7") == 0 ||
		(strncmp(name, "gen_", strlen("gen_")) == 0 && pg_str_endswith(name, "ulid"));
	for (size_t i = 0; i < lengthof(random); i++)
		calls->random |= strcmp(name, random[i]) == 0;
	return false;
}

static bool
note_calls(Node *node, void *calls)
{
	return node != NULL &&
		(check_functions_in_node(node, note_call, calls) || expression_tree_walker(node, note_calls, calls));
}

/* Unique by itself, and referring to nothing */
static bool
is_key(const UlidReached *table, AttrNumber attnum)
{
	bool		unique = false;
	ListCell   *cell;

	foreach(cell, ulid_rows_of(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, table->relid))
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT((HeapTuple) lfirst(cell));

		unique |= index->indisunique && index->indnkeyatts == 1 && index->indkey.values[0] == attnum;
	}
	foreach(cell, ulid_rows_of(ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid, table->relid))
	{
		UlidForeignKey *key = ulid_foreign_key(((Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell)))->oid);

		for (int i = 0; key != NULL && i < key->ncolumns; i++)
			unique &= key->referring[i] != attnum;
	}
	return unique;
}

/* NULL if it has none.  A domain's default passes to the column. */
char *
ulid_new_default(const UlidConversion *conversion, const UlidReached *table, AttrNumber attnum)
{
	Form_pg_attribute column = ulid_column(table->relid, attnum);
	Node	   *old = column->atthasdef ? ulid_column_default(table->relid, attnum) : get_typdefault(column->atttypid);
	Calls		calls = {0};

	if (old == NULL)
		return NULL;
	note_calls(old, &calls);
	if (!calls.timed && (calls.random || (calls.is_volatile && is_key(table, attnum))))
		return psprintf("%s.gen_ordered_ulid()", quote_identifier(get_namespace_name(ulid_schema())));
	return psprintf("(%s)::%s", deparse_expression(old, NIL, false, false), format_type_be_qualified(conversion->ulid));
}
