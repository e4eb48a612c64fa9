/*
 * convert.h
 *	  Turning a key, and all that refers to it, into ulid.
 *
 * reach.c finds the columns and what is built on them, obstacles.c what stands
 * in the way, and statements.c writes the SQL.  They only read the catalogs:
 * nothing is locked for long, and no function of a table's owner is run.
 */
#ifndef ULID_CONVERT_H
#define ULID_CONVERT_H

#include "catalog/pg_attribute.h"
#include "nodes/bitmapset.h"
#include "utils/hsearch.h"

#include "catalog.h"

/* A table that the key reaches */
typedef struct UlidReached
{
	Oid			relid;
	Bitmapset  *visited;		/* columns, also those that are ulids already */
	Bitmapset  *converted;
	List	   *uses;			/* as from ulid_dependents() */
} UlidReached;

typedef struct UlidConversion
{
	Oid			relid;			/* of the key that was named */
	Oid			ulid;			/* the type */
	HTAB	   *reached;		/* UlidReached by OID */
	List	   *tables;			/* those of them with a column to convert */

	/* OIDs of what must be made again */
	List	   *foreign_keys;
	List	   *indexes;
	List	   *checks;			/* from 18, NOT NULL too */
	List	   *statistics;
} UlidConversion;

/* Sets attnum to each converted column of a table in turn. */
#define foreach_converted(attnum, table) \
	for (AttrNumber attnum = -1; ((attnum) = (AttrNumber) bms_next_member((table)->converted, attnum)) >= 0;)

/* reach.c */
extern void ulid_reach(UlidConversion *conversion, AttrNumber attnum);
extern bool ulid_is_converted(const UlidConversion *conversion, Oid relid, AttrNumber attnum);
extern bool ulid_is_convertible(Oid type);
extern List *ulid_parents(Oid relid);
extern Form_pg_attribute ulid_column(Oid relid, AttrNumber attnum);

/* obstacles.c */
extern List *ulid_find_obstacles(const UlidConversion *conversion);

/* expressions.c */
extern AttrNumber ulid_misread_column(const UlidConversion *conversion, Oid relid, Node *expression);

/* defaults.c */
extern char *ulid_new_default(const UlidConversion *conversion, const UlidReached *table, AttrNumber attnum);

/* rebuild.c */
extern List *ulid_drop_dependents(const UlidConversion *conversion);
extern List *ulid_restore_dependents(const UlidConversion *conversion);

/* statements.c */
extern List *ulid_write_statements(const UlidConversion *conversion);
extern List *ulid_sorted_lines(List *lines);

#endif							/* ULID_CONVERT_H */
