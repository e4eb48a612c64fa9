/*
 * string_keys.c
 *	  Refuse a new foreign key from a string column to a ulid.
 *
 * Servers before 18 accept such a key, because a string has an implicit cast to
 * ulid.  Every DELETE from the referenced table then fails, and 18 will not
 * restore a dump that has the key.
 *
 * A key that a table has already is let be.  Otherwise no ALTER TABLE would
 * work on that table until the key was mended.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog.h"
#include "event_trigger.h"
#include "planner/planner.h"

/* Does this column of the key, counted from 0, match a string with a ulid? */
static bool
is_string_key(const UlidForeignKey *key, int column)
{
	Oid			type = get_atttype(key->form->conrelid, key->referring[column]);

	if (!type_is_collatable(type) || !ulid_objects_exist())
		return false;
	return key->operators[column] == ulid_objects.with_ulid[BTEqualStrategyNumber];
}

/*
 * Was it such a key before the statement too?
 *
 * A change from char(26) to varchar drops the key and creates it again under
 * another OID, so the old one is sought by name.  A read-only query runs with
 * the statement's own snapshot, and so sees the catalogs as they were.
 */
static bool
was_string_key(const UlidForeignKey *key, int column)
{
	HeapTuple	row = ulid_catalog_row(CONSTROID, key->form->oid);
	TransactionId writer = HeapTupleHeaderGetRawXmin(row->t_data);
	char	   *query;
	int			settings;
	bool		found;

	/* A key that this transaction has not touched needs no query. */
	if (!TransactionIdIsCurrentTransactionId(writer))
		return true;

	query = psprintf("SELECT FROM pg_constraint JOIN pg_attribute"
					 " ON attrelid = conrelid AND attnum = conkey[%d]"
					 " WHERE conrelid = '%u' AND conname = %s"
					 " AND conpfeqop[%d] = '%u' AND attcollation <> 0",
					 column + 1,
					 key->form->conrelid,
					 quote_literal_cstr(NameStr(key->form->conname)),
					 column + 1,
					 key->operators[column]);

	settings = ulid_restrict_search_path();
	SPI_connect();
	if (SPI_execute(query, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not execute \"%s\"", query);
	found = SPI_processed > 0;
	SPI_finish();
	AtEOXact_GUC(false, settings);

	return found;
}

static void
report_string_key(const UlidForeignKey *key, int column)
{
	Oid			table = key->form->conrelid;
	AttrNumber	attnum = key->referring[column];

	ereport(ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("foreign key constraint \"%s\" cannot be implemented",
					NameStr(key->form->conname)),
			 errdetail("Column \"%s\" of table %s has type %s, and refers to a ulid. "
					   "Deleting from the referenced table would fail.",
					   get_attname(table, attnum, false),
					   ulid_quoted_name(table),
					   format_type_be(get_atttype(table, attnum))),
			 errhint("Give both columns the same type.")));
}

static void
check_constraint(Oid constraint)
{
	UlidForeignKey *key = ulid_foreign_key(constraint);

	/* A deferrable unique constraint has an internal trigger too. */
	if (key == NULL)
		return;

	/* A partition's copy stands or falls with the key that the user made. */
	if (OidIsValid(key->form->conparentid))
		return;

	for (int column = 0; column < key->ncolumns; column++)
	{
		if (is_string_key(key, column) && !was_string_key(key, column))
			report_string_key(key, column);
	}
}

/*
 * List the constraints that the server enforces by triggers on this table.
 * That finds the foreign keys from it and to it, without a scan of a catalog.
 */
static List *
constraints_with_triggers(Oid relid)
{
	Relation	rel = RelationIdGetRelation(relid);
	List	   *constraints = NIL;

	/*
	 * After a schema was renamed, the name can lead to a table that is not
	 * locked.
	 */
	if (rel == NULL)
		return NIL;

	if (rel->trigdesc != NULL)
	{
		for (int i = 0; i < rel->trigdesc->numtriggers; i++)
		{
			const Trigger *trigger = &rel->trigdesc->triggers[i];

			if (trigger->tgisinternal && OidIsValid(trigger->tgconstraint))
				constraints = lappend_oid(constraints, trigger->tgconstraint);
		}
	}
	RelationClose(rel);
	return constraints;
}

/* Raises an error if the statement has made such a key from or to the table. */
void
ulid_refuse_string_keys(Oid relid)
{
	List	   *constraints;
	ListCell   *cell;

	/* From 18 the server refuses the key itself. */
	if (PG_VERSION_NUM >= 180000)
		return;

	/* Dumps turn this setting off, and one with such a key must restore. */
	if (!check_function_bodies)
		return;

	constraints = constraints_with_triggers(relid);
	foreach(cell, constraints)
		check_constraint(lfirst_oid(cell));
}
