/*
 * convert.h
 *	  Turning columns, and all that refers to them, into ids.
 *
 * reach.c finds the columns and what is built on them, obstacles.c what stands
 * in the way, and statements.c writes the SQL.  They only read the catalogs:
 * nothing is locked for long, and no function of a table's owner is run.
 * values.c checks the rows when that SQL runs.  Each file calls only those that
 * are declared before it here.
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

typedef struct UlidTarget
{
	Oid			type;			/* one of the next two */
	Oid			ulid;
	Oid			lower;
	bool		respell;		/* a string's text may change */
	bool		timeless;		/* an id need hold no time */
} UlidTarget;

typedef enum UlidVerdict
{
	ULID_KEPT,
	ULID_NO_ID,
	ULID_RESPELT,
	ULID_TIMELESS
} UlidVerdict;

typedef struct UlidConversion
{
	Oid			relid;			/* of the first column that was named */
	UlidTarget	target;
	const char *call;			/* that asked for it, as SQL */
	HTAB	   *reached;		/* UlidReached by OID */
	List	   *tables;			/* those of them with a column to convert */

	/* OIDs of what must be made again */
	List	   *foreign_keys;
	List	   *indexes;
	List	   *checks;			/* from 18, NOT NULL too */
	List	   *statistics;
} UlidConversion;

/* An index or a constraint, which may be a child's copy of another */
typedef struct UlidCopy
{
	Oid			oid;
	Oid			table;
	int			depth;			/* how many generations lie above that table */
	Oid			original;		/* the same as oid, unless this is a copy */
	int			original_depth; /* the depth of the original's table */
} UlidCopy;

/* Formats a line as printf() does, and appends it to the list at *lines. */
#define ulid_add_line(lines, ...) \
	(*(lines) = lappend(*(lines), psprintf(__VA_ARGS__)))

/* Sets attnum to each converted column of a table in turn. */
#define foreach_converted(attnum, table) \
	for (AttrNumber attnum = -1; ((attnum) = (AttrNumber) bms_next_member((table)->converted, attnum)) >= 0;)

/* lines.c */
extern List *ulid_sorted_lines(const List *lines);
extern char *ulid_join_lines(const List *lines, const char *separator);

/* values.c */
extern UlidTarget ulid_target(Oid funcid, Oid type, bool respell, bool timeless);
extern bool ulid_is_string_type(Oid type);
extern Oid	ulid_value_type(Oid type);
extern bool ulid_is_convertible(const UlidTarget *target, Oid type);
extern Oid	ulid_new_type(const UlidTarget *target, Oid type);
extern UlidVerdict ulid_judge(const UlidTarget *target, Oid type, Datum *value);
extern void ulid_check_values(const UlidTarget *target, const UlidReached *table);

/* reach.c */
extern void ulid_reach(UlidConversion *conversion, List *relids, List *attnums);
extern bool ulid_is_converted(const UlidConversion *conversion, Oid relid, AttrNumber attnum);
extern Form_pg_attribute ulid_column(Oid relid, AttrNumber attnum);

/* copies.c */
extern Oid	ulid_original_index(Oid index);
extern List *ulid_indexes_to_rebuild(const UlidConversion *conversion);
extern List *ulid_checks_to_rebuild(const UlidConversion *conversion);
extern List *ulid_foreign_keys_to_rebuild(const UlidConversion *conversion);

/* expressions.c */
extern AttrNumber ulid_misread_column(const UlidTarget *target, const UlidReached *table, Node *expression);

/* defaults.c */
extern bool ulid_keeps_default(const UlidTarget *target, Form_pg_attribute column);
extern char *ulid_new_default(const UlidTarget *target, Form_pg_attribute column);

/* obstacles.c */
extern List *ulid_find_obstacles(const UlidConversion *conversion);

/* rebuild.c */
extern List *ulid_drop_dependents(const UlidConversion *conversion);
extern List *ulid_restore_dependents(const UlidConversion *conversion);

/* statements.c */
extern List *ulid_write_statements(const UlidConversion *conversion);

#endif							/* ULID_CONVERT_H */
