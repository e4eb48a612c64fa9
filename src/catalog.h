/*
 * catalog.h
 *	  Look-ups in the system catalogs that the server has no function for, and
 *	  helpers for the code that runs statements of its own.
 *
 * Each row that these return is a copy in the current memory context, so it
 * needs no release and outlasts an invalidation of the caches.
 */
#ifndef ULID_CATALOG_H
#define ULID_CATALOG_H

#include "access/htup_details.h"
#include "access/skey.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_trigger.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"
#include "utils/syscache.h"

#include "ulid.h"

typedef struct UlidForeignKey
{
	Form_pg_constraint form;
	int			ncolumns;
	AttrNumber	referring[INDEX_MAX_KEYS];
	AttrNumber	referenced[INDEX_MAX_KEYS];
	Oid			operators[INDEX_MAX_KEYS];	/* referenced = referring */
} UlidForeignKey;

/* The fixed columns of a row that must exist, as a Form_pg_class or the like */
#define ULID_FORM(catalog, cache, oid) \
	((Form_##catalog) GETSTRUCT(ulid_catalog_row(cache, oid)))

/* The extension's own objects */
extern PGFunction ulid_function_address(Oid funcid);
extern Oid	ulid_schema(void);
extern Oid	ulid_type_in(Oid schema, const char *name);

/* Rows of any catalog */
extern HeapTuple ulid_catalog_row(SysCacheIdentifier cache, Oid oid);
extern List *ulid_scan_catalog(Oid catalog, Oid index, int nkeys, ScanKey keys);
extern List *ulid_rows_as_of(Oid catalog, Oid index, AttrNumber column, Oid oid,
							 Snapshot snapshot);
extern List *ulid_rows_of(Oid catalog, Oid index, AttrNumber column, Oid oid);
extern Node *ulid_catalog_tree(SysCacheIdentifier cache, HeapTuple row,
							   AttrNumber column);
extern int	ulid_statistics_target(SysCacheIdentifier cache, HeapTuple row,
								   AttrNumber column);

/* Tables, their columns and their foreign keys */
extern HeapTuple ulid_column_row(Oid relid, AttrNumber attnum);
extern char *ulid_default_text(Relation catalog, HeapTuple row);
extern Node *ulid_column_default(Oid relid, AttrNumber attnum);
extern List *ulid_parents(Oid relid);
extern HeapTuple ulid_attachment_of(Oid partition);
extern List *ulid_dependents(Oid catalog, Oid oid);
extern UlidForeignKey *ulid_foreign_key(Oid constraint);
extern Form_pg_constraint ulid_original_key(Form_pg_constraint key);
extern Form_pg_trigger ulid_original_trigger(Oid oid);

/* Running statements */
extern int	ulid_restrict_search_path(void);
extern void ulid_run(const char *statement);
extern char *ulid_quoted_name(Oid relid);
extern void ulid_refuse_nulls(FunctionCallInfo fcinfo);

#endif							/* ULID_CATALOG_H */
