/*
 * catalog.c
 *	  Look-ups in the system catalogs that the server has no function for, and
 *	  helpers for the code that runs statements of its own.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog.h"

/*
 * Return the C function behind a SQL function.
 *
 * Anyone who may create objects in the extension's schema can copy a name, but
 * only a superuser can point a function at the library.  So this is the safe
 * way to tell whether a function is one of the extension's.
 */
PGFunction
ulid_function_address(Oid funcid)
{
	FmgrInfo	info;

	fmgr_info(funcid, &info);
	return info.fn_addr;
}

/* Return the type of this name in the schema, or InvalidOid. */
Oid
ulid_type_in(Oid schema, const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
						   CStringGetDatum(name), ObjectIdGetDatum(schema));
}

/*
 * Return the extension's schema.  A preloaded library also runs in databases
 * without the extension, and there the result is InvalidOid.
 */
Oid
ulid_schema(void)
{
	Oid			extension = get_extension_oid("ulid", true);
	List	   *rows;
	HeapTuple	row;

	rows = ulid_rows_of(ExtensionRelationId, ExtensionOidIndexId,
						Anum_pg_extension_oid, extension);
	if (rows == NIL)
		return InvalidOid;

	row = linitial(rows);
	return ((Form_pg_extension) GETSTRUCT(row))->extnamespace;
}

/* Return the row with this OID from a catalog cache.  It must exist. */
HeapTuple
ulid_catalog_row(SysCacheIdentifier cache, Oid oid)
{
	HeapTuple	row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for object %u", oid);
	return row;
}

/* Return a column's row of pg_attribute.  It must exist and not be dropped. */
HeapTuple
ulid_column_row(Oid relid, AttrNumber attnum)
{
	HeapTuple	row = SearchSysCacheCopyAttNum(relid, attnum);

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for attribute %d of relation %u",
			 attnum, relid);
	return row;
}

/* Do the work of ulid_scan_catalog().  A NULL snapshot sees the current rows. */
static List *
scan_catalog(Oid catalog, Oid index, int nkeys, ScanKey keys, Snapshot snapshot)
{
	Relation	rel = table_open(catalog, AccessShareLock);
	SysScanDesc scan;
	List	   *rows = NIL;

	scan = systable_beginscan(rel, index, OidIsValid(index), snapshot, nkeys, keys);
	for (;;)
	{
		HeapTuple	row = systable_getnext(scan);

		if (!HeapTupleIsValid(row))
			break;
		rows = lappend(rows, heap_copytuple(row));
	}
	systable_endscan(scan);
	table_close(rel, AccessShareLock);
	return rows;
}

/*
 * Return the rows of a catalog that match the keys, as a list of HeapTuples.
 * The keys are on the index's leading columns.  With InvalidOid for the index,
 * they can be on any columns, and the whole catalog is read.
 */
List *
ulid_scan_catalog(Oid catalog, Oid index, int nkeys, ScanKey keys)
{
	return scan_catalog(catalog, index, nkeys, keys, NULL);
}

static void
init_oid_key(ScanKey key, AttrNumber column, Oid oid)
{
	ScanKeyInit(key, column, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(oid));
}

/* Return the rows that have this OID in one column, as a snapshot sees them. */
List *
ulid_rows_as_of(Oid catalog, Oid index, AttrNumber column, Oid oid, Snapshot snapshot)
{
	ScanKeyData key;

	init_oid_key(&key, column, oid);
	return scan_catalog(catalog, index, 1, &key, snapshot);
}

/* Return the current rows that have this OID in one column. */
List *
ulid_rows_of(Oid catalog, Oid index, AttrNumber column, Oid oid)
{
	return ulid_rows_as_of(catalog, index, column, oid, NULL);
}

/*
 * Return the expression in a pg_node_tree column of a cached row, or NULL.
 *
 * It comes just as it is stored.  The relation cache offers some expressions
 * too, but simplifies them first, which can run their owner's functions.
 */
Node *
ulid_catalog_tree(SysCacheIdentifier cache, HeapTuple row, AttrNumber column)
{
	bool		isnull;
	Datum		tree = SysCacheGetAttr(cache, row, column, &isnull);

	if (isnull)
		return NULL;
	return stringToNode(TextDatumGetCString(tree));
}

/*
 * Return the expression in a row of pg_attrdef, as text for stringToNode().
 *
 * This uses SPI_getbinval() because heap_getattr() is inline, and would make
 * the library depend on a function that older minor releases of the server
 * lack.
 */
char *
ulid_default_text(Relation catalog, HeapTuple row)
{
	bool		isnull;
	Datum		tree;

	tree = SPI_getbinval(row, RelationGetDescr(catalog),
						 Anum_pg_attrdef_adbin, &isnull);
	Assert(!isnull);
	return TextDatumGetCString(tree);
}

/*
 * Return a column's default or generation expression, or NULL if it has none.
 * This reads only the catalog, so the table need not be locked.
 */
Node *
ulid_column_default(Oid relid, AttrNumber attnum)
{
	Relation	catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	ScanKeyData keys[2];
	List	   *rows;
	Node	   *result = NULL;

	init_oid_key(&keys[0], Anum_pg_attrdef_adrelid, relid);
	ScanKeyInit(&keys[1], Anum_pg_attrdef_adnum, BTEqualStrategyNumber,
				F_INT2EQ, Int16GetDatum(attnum));
	rows = ulid_scan_catalog(AttrDefaultRelationId, AttrDefaultIndexId,
							 lengthof(keys), keys);
	if (rows != NIL)
		result = stringToNode(ulid_default_text(catalog, linitial(rows)));
	table_close(catalog, AccessShareLock);
	return result;
}

/*
 * Return the statistics target in a column of a cached row, or -1 if none is
 * set.  Servers before 17 store that as -1, and later ones as NULL.
 */
int
ulid_statistics_target(SysCacheIdentifier cache, HeapTuple row,
					   AttrNumber column)
{
	bool		isnull;
	Datum		target = SysCacheGetAttr(cache, row, column, &isnull);

	if (isnull)
		return -1;
	return DatumGetInt16(target);
}

/* Return the OIDs of a partition's or a child's direct parents, in order. */
List *
ulid_parents(Oid relid)
{
	List	   *rows;
	List	   *parents = NIL;
	ListCell   *cell;

	rows = ulid_rows_of(InheritsRelationId, InheritsRelidSeqnoIndexId,
						Anum_pg_inherits_inhrelid, relid);
	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_inherits link = (Form_pg_inherits) GETSTRUCT(row);

		parents = lappend_oid(parents, link->inhparent);
	}
	return parents;
}

/*
 * Return a partition's row of pg_inherits, or NULL if its detach is pending or
 * done.  A detach can finish under a reader's lock on the parent, and the server's
 * PartitionHasPendingDetach() then raises an error.
 */
HeapTuple
ulid_attachment_of(Oid partition)
{
	List	   *rows = ulid_rows_of(InheritsRelationId, InheritsRelidSeqnoIndexId,
									Anum_pg_inherits_inhrelid, partition);
	HeapTuple	row;

	if (rows == NIL)
		return NULL;

	row = linitial(rows);
	if (((Form_pg_inherits) GETSTRUCT(row))->inhdetachpending)
		return NULL;
	return row;
}

/* Return a Form_pg_depend for each use of an object, or of a column of it. */
List *
ulid_dependents(Oid catalog, Oid oid)
{
	ScanKeyData keys[2];
	List	   *rows;
	List	   *dependents = NIL;
	ListCell   *cell;

	init_oid_key(&keys[0], Anum_pg_depend_refclassid, catalog);
	init_oid_key(&keys[1], Anum_pg_depend_refobjid, oid);
	rows = ulid_scan_catalog(DependRelationId, DependReferenceIndexId,
							 lengthof(keys), keys);
	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);

		dependents = lappend(dependents, GETSTRUCT(row));
	}
	return dependents;
}

/* Describe a foreign key, or return NULL for a constraint of another kind. */
UlidForeignKey *
ulid_foreign_key(Oid constraint)
{
	HeapTuple	row = ulid_catalog_row(CONSTROID, constraint);
	Form_pg_constraint form = (Form_pg_constraint) GETSTRUCT(row);
	UlidForeignKey *key;

	if (form->contype != CONSTRAINT_FOREIGN)
		return NULL;

	key = palloc(sizeof(UlidForeignKey));
	key->form = form;
	DeconstructFkConstraintRow(row, &key->ncolumns, key->referring,
							   key->referenced, key->operators,
							   NULL, NULL, NULL, NULL);
	return key;
}

/*
 * The server copies a foreign key for each partition on either side of it.
 * Given any of those copies, or the key itself, return the key that the user
 * made.
 */
Form_pg_constraint
ulid_original_key(Form_pg_constraint key)
{
	while (OidIsValid(key->conparentid))
		key = ULID_FORM(pg_constraint, CONSTROID, key->conparentid);
	return key;
}

/* Return the trigger that the user made, of which a partition's is a copy. */
Form_pg_trigger
ulid_original_trigger(Oid oid)
{
	List	   *rows = ulid_rows_of(TriggerRelationId, TriggerOidIndexId,
									Anum_pg_trigger_oid, oid);
	Form_pg_trigger trigger;

	if (rows == NIL)
		elog(ERROR, "could not find trigger %u", oid);

	trigger = (Form_pg_trigger) GETSTRUCT((HeapTuple) linitial(rows));
	if (OidIsValid(trigger->tgparentid))
		return ulid_original_trigger(trigger->tgparentid);
	return trigger;
}

/*
 * Leave only pg_catalog on the search_path, until the caller passes the result
 * to AtEOXact_GUC().  An error restores the path too.
 *
 * Meanwhile the server deparses every other name with its schema, and no user's
 * object can stand in for one of the server's in a statement that we run.
 */
int
ulid_restrict_search_path(void)
{
	int			level = NewGUCNestLevel();

	set_config_option("search_path", "pg_catalog, pg_temp",
					  PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
					  true, 0, false);
	return level;
}

/* Run a utility statement, such as ALTER TABLE, as the current user. */
void
ulid_run(const char *statement)
{
	SPI_connect();
	if (SPI_execute(statement, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not execute \"%s\"", statement);
	SPI_finish();
}

/* Return a relation's name with its schema, quoted for use in a statement. */
char *
ulid_quoted_name(Oid relid)
{
	Form_pg_class table = ULID_FORM(pg_class, RELOID, relid);
	const char *schema = get_namespace_name(table->relnamespace);

	return quote_qualified_identifier(schema, NameStr(table->relname));
}

/*
 * Raise an error if any argument of the calling SQL function is NULL.
 *
 * A strict function would quietly do nothing instead.  In a scheduled job that
 * creates partitions, nobody would notice until inserts began to fail.
 */
void
ulid_refuse_nulls(FunctionCallInfo fcinfo)
{
	for (int i = 0; i < PG_NARGS(); i++)
	{
		if (PG_ARGISNULL(i))
			ereport(ERROR,
					(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					 errmsg("argument %d of %s() must not be null",
							i + 1, get_func_name(fcinfo->flinfo->fn_oid))));
	}
}
