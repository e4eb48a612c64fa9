/*
 * string_keys.c
 *	  Warn of a foreign key from a string to a ulid.
 *
 * Before 18 the server accepts one, because of the implicit cast.  Every DELETE
 * from the referenced table then fails, and 18 will not restore it.  Dumps that
 * have one must still restore, so this can only warn.
 *
 * It runs after each CREATE TABLE and ALTER TABLE, and so goes by the server's
 * caches and runs no query.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_operator.h"
#include "commands/event_trigger.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog.h"

static void
check_key(const UlidForeignKey *key)
{
	Oid			table = key->form->conrelid;

	for (int i = 0; i < key->ncolumns; i++)
	{
		Form_pg_operator equals;

		if (key->operators[i] < FirstNormalObjectId || !type_is_collatable(get_atttype(table, key->referring[i])))
			continue;
		equals = ULID_FORM(pg_operator, OPEROID, key->operators[i]);
		if (ulid_function_address(equals->oprcode) == ulid_eq)
			ereport(WARNING,
					(errmsg("foreign key \"%s\" of table %s refers to a ulid from a string",
							NameStr(key->form->conname), ulid_quoted_name(table)),
					 errdetail("Deleting from the referenced table will fail, and so will an upgrade to PostgreSQL 18."),
					 errhint("Run: ALTER TABLE %s ALTER %s TYPE %s", ulid_quoted_name(table),
							 quote_identifier(get_attname(table, key->referring[i], false)),
							 format_type_be_qualified(equals->oprleft))));
	}
}

/* A key's triggers lead to it from either table.  The statement holds a lock. */
static List *
add_keys(List *keys, const RangeVar *name)
{
	Oid			relid = RangeVarGetRelid(name, NoLock, true);
	Relation	rel = OidIsValid(relid) ? RelationIdGetRelation(relid) : NULL;

	if (rel == NULL)
		return keys;
	for (int i = 0; rel->trigdesc != NULL && i < rel->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &rel->trigdesc->triggers[i];

		if (RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_NONE)
			keys = lappend_oid(keys, trigger->tgconstraint);
	}
	RelationClose(rel);
	return keys;
}

static List *
keys_of_new_schema(const CreateSchemaStmt *schema)
{
	List	   *keys = NIL;
	ListCell   *cell;

	foreach(cell, schema->schemaElts)
	{
		if (IsA(lfirst(cell), CreateStmt))
			keys = add_keys(keys, makeRangeVar(schema->schemaname ? schema->schemaname : get_rolespec_name(schema->authrole),
											   lfirst_node(CreateStmt, cell)->relation->relname, -1));
	}
	return keys;
}

void
ulid_warn_of_string_keys(Node *event)
{
	Node	   *statement = ((EventTriggerData *) event)->parsetree;
	List	   *keys = NIL;
	ListCell   *cell;

	/* These servers refuse such a key. */
	if (PG_VERSION_NUM >= 180000)
		return;

	if (IsA(statement, CreateStmt))
		keys = add_keys(NIL, ((CreateStmt *) statement)->relation);
	else if (IsA(statement, AlterTableStmt))
		keys = add_keys(NIL, ((AlterTableStmt *) statement)->relation);
	else if (IsA(statement, CreateSchemaStmt))
		keys = keys_of_new_schema((CreateSchemaStmt *) statement);

	list_sort(keys, list_oid_cmp);
	list_deduplicate_oid(keys);
	foreach(cell, keys)
	{
		UlidForeignKey *key = ulid_foreign_key(lfirst_oid(cell));

		if (!OidIsValid(key->form->conparentid))
			check_key(key);
	}
}
