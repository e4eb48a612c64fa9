/*
 * catalog.c
 *	  Look-ups in the system catalogs that the server has no function for.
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

/* The C function behind a SQL function: an identity that no user can forge */
PGFunction
ulid_function_address(Oid funcid)
{
	FmgrInfo	info;

	fmgr_info(funcid, &info);
	return info.fn_addr;
}

Oid
ulid_type_in(Oid schema, const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name), ObjectIdGetDatum(schema));
}

/* The extension's, or InvalidOid */
Oid
ulid_schema(void)
{
	Oid			extension = get_extension_oid("ulid", true);
	List	   *rows = ulid_rows_of(ExtensionRelationId, ExtensionOidIndexId, Anum_pg_extension_oid, extension);

	return rows == NIL ? InvalidOid : ((Form_pg_extension) GETSTRUCT((HeapTuple) linitial(rows)))->extnamespace;
}

HeapTuple
ulid_catalog_row(SysCacheIdentifier cache, Oid oid)
{
	HeapTuple	row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(oid));

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for object %u", oid);
	return row;
}

HeapTuple
ulid_column_row(Oid relid, AttrNumber attnum)
{
	HeapTuple	row = SearchSysCacheCopyAttNum(relid, attnum);

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for attribute %d of relation %u", attnum, relid);
	return row;
}

List *
ulid_scan_catalog(Oid catalog, Oid index, int nkeys, ScanKey keys)
{
	Relation	rel = table_open(catalog, AccessShareLock);
	SysScanDesc scan;
	HeapTuple	row;
	List	   *rows = NIL;

	scan = systable_beginscan(rel, index, OidIsValid(index), NULL, nkeys, keys);
	while ((row = systable_getnext(scan)) != NULL)
		rows = lappend(rows, heap_copytuple(row));
	systable_endscan(scan);
	table_close(rel, AccessShareLock);
	return rows;
}

List *
ulid_rows_of(Oid catalog, Oid index, AttrNumber column, Oid oid)
{
	ScanKeyData key;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(oid));
	return ulid_scan_catalog(catalog, index, 1, &key);
}

/* As it is stored.  Simplifying it could run its owner's functions. */
Node *
ulid_catalog_tree(SysCacheIdentifier cache, HeapTuple row, AttrNumber column)
{
	bool		isnull;
	Datum		tree = SysCacheGetAttr(cache, row, column, &isnull);

	return isnull ? NULL : stringToNode(TextDatumGetCString(tree));
}

/* The expression of a row of pg_attrdef.  heap_getattr() would inline a call that older minor releases lack. */
char *
ulid_default_text(Relation catalog, HeapTuple row)
{
	bool		isnull;

	return TextDatumGetCString(SPI_getbinval(row, RelationGetDescr(catalog), Anum_pg_attrdef_adbin, &isnull));
}

/* Or its generation expression; NULL if it has neither.  The table need not be locked. */
Node *
ulid_column_default(Oid relid, AttrNumber attnum)
{
	Relation	catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	ScanKeyData keys[2];
	List	   *rows;
	Node	   *result;

	ScanKeyInit(&keys[0], Anum_pg_attrdef_adrelid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	ScanKeyInit(&keys[1], Anum_pg_attrdef_adnum, BTEqualStrategyNumber, F_INT2EQ, Int16GetDatum(attnum));
	rows = ulid_scan_catalog(AttrDefaultRelationId, AttrDefaultIndexId, 2, keys);
	result = rows != NIL ? stringToNode(ulid_default_text(catalog, linitial(rows))) : NULL;
	table_close(catalog, AccessShareLock);
	return result;
}

/* Negative if none is set, which some servers store as NULL */
int
ulid_statistics_target(SysCacheIdentifier cache, HeapTuple row, AttrNumber column)
{
	bool		isnull;
	Datum		target = SysCacheGetAttr(cache, row, column, &isnull);

	return isnull ? -1 : DatumGetInt16(target);
}

List *
ulid_parents(Oid relid)
{
	List	   *parents = NIL;
	ListCell   *cell;

	foreach(cell, ulid_rows_of(InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid, relid))
		parents = lappend_oid(parents, ((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell)))->inhparent);
	return parents;
}

List *
ulid_dependents(Oid relid)
{
	ScanKeyData keys[2];
	List	   *rows;
	ListCell   *cell;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	rows = ulid_scan_catalog(DependRelationId, DependReferenceIndexId, 2, keys);
	foreach(cell, rows)
		lfirst(cell) = GETSTRUCT((HeapTuple) lfirst(cell));
	return rows;
}

/* NULL for a constraint of another kind */
UlidForeignKey *
ulid_foreign_key(Oid constraint)
{
	HeapTuple	row = ulid_catalog_row(CONSTROID, constraint);
	UlidForeignKey *key;

	if (((Form_pg_constraint) GETSTRUCT(row))->contype != CONSTRAINT_FOREIGN)
		return NULL;
	key = palloc(sizeof(UlidForeignKey));
	key->form = (Form_pg_constraint) GETSTRUCT(row);
	DeconstructFkConstraintRow(row, &key->ncolumns, key->referring, key->referenced, key->operators,
							   NULL, NULL, NULL, NULL);
	return key;
}

/* The key that the user made, of which a partition's is a copy */
Form_pg_constraint
ulid_original_key(Form_pg_constraint key)
{
	while (OidIsValid(key->conparentid))
		key = ULID_FORM(pg_constraint, CONSTROID, key->conparentid);
	return key;
}

/* Until AtEOXact_GUC() is given the result, deparsed names have their schemas. */
int
ulid_restrict_search_path(void)
{
	int			level = NewGUCNestLevel();

	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	return level;
}

void
ulid_run(const char *statement)
{
	SPI_connect();
	if (SPI_execute(statement, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not execute \"%s\"", statement);
	SPI_finish();
}

char *
ulid_quoted_name(Oid relid)
{
	Form_pg_class table = ULID_FORM(pg_class, RELOID, relid);

	return quote_qualified_identifier(get_namespace_name(table->relnamespace), NameStr(table->relname));
}

/* For a function that would go unnoticed if it quietly did nothing. */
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
