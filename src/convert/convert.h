/*
 * convert.h
 *	  Finding the columns that hold ids, and turning them into ulid columns.
 *
 * ulid_survey() is survey.c, which reads rows through sample.c.
 *
 * ulid_migration_sql() and ulid_conversion_sql() start in arguments.c.  Then
 * reach.c finds the columns and what is built on them, obstacles.c finds what
 * stands in the way, and statements.c writes the script.  All of that only
 * reads the catalogs: it keeps no lock on a table, and runs no function of a
 * table's owner.  When the script runs, it locks the tables and repeats the
 * call that wrote it, and rows.c then checks every row.
 *
 * Each file calls only those that are declared before it here.
 */
#ifndef ULID_CONVERT_H
#define ULID_CONVERT_H

#include "catalog/pg_attribute.h"
#include "nodes/bitmapset.h"
#include "nodes/primnodes.h"
#include "utils/hsearch.h"

#include "catalog.h"

/* The type that columns are to get, and what the user lets change */
typedef struct UlidTarget
{
	Oid			type;			/* one of the next two */
	Oid			ulid;
	Oid			lower;			/* ulid_lower */
	bool		respell;		/* may a string's text change? */
	bool		timeless;		/* may an id hold no time? */
} UlidTarget;

/* How a stored value is written */
typedef enum UlidSpelling
{
	/* These can be cast to ulid. */
	ULID_AS_BYTES,				/* a uuid, or a bytea of 16 bytes */
	ULID_ONLY_DIGITS,			/* as both ulid and ulid_lower print it */
	ULID_UPPER_CASE,			/* as ulid prints it */
	ULID_LOWER_CASE,			/* as ulid_lower prints it */
	ULID_MIXED_CASE,			/* with letters of both cases */
	ULID_OTHER_SPELLING,		/* as a UUID, padded, or with I, L or O */

	/* These cannot. */
	ULID_WITH_PREFIX,			/* order_01HTQW311N1KR5G0Y75M3EF00H */
	ULID_WITH_STRAY,			/* an id with a no-break space, for one */
	ULID_NO_ID
} UlidSpelling;

#define ULID_SPELLINGS (ULID_NO_ID + 1)

/* One value of a column, or one element if the column is an array */
typedef struct UlidValue
{
	Datum		datum;
	Oid			type;			/* never a domain or an array */
	UlidSpelling spelling;
	bool		lacks_time;		/* is it an id whose time is nonsense? */
} UlidValue;

/* What a conversion to some target makes of a value */
typedef enum UlidVerdict
{
	ULID_KEPT,
	ULID_UNREADABLE,			/* the cast would fail */
	ULID_RESPELT,				/* it would print as other text */
	ULID_TIMELESS				/* it holds no time */
} UlidVerdict;

/* What is known of a column's default, from the best case to the worst */
typedef enum UlidDefault
{
	ULID_DEFAULT_ID,			/* it gives an id or NULL, or there is none */
	ULID_DEFAULT_UNKNOWN,		/* it gives whatever a function returns */
	ULID_DEFAULT_RANDOM,		/* its ids would hold no time */
	ULID_DEFAULT_NO_ID			/* such as '', current_user or 'a_' || f() */
} UlidDefault;

/* A table that the conversion reaches */
typedef struct UlidReached
{
	Oid			relid;			/* the hash key, which must come first */
	Bitmapset  *visited;		/* columns, also those that are ulids already */
	Bitmapset  *converted;		/* columns whose type changes */
	List	   *uses;			/* as from ulid_dependents() */
} UlidReached;

typedef struct UlidConversion
{
	UlidTarget	target;
	const char *call;			/* the SQL of the call that asked for it */
	Oid			first_table;	/* of the first column that the call named */
	HTAB	   *reached;		/* each UlidReached, by its OID */
	List	   *tables;			/* those of them with a column to convert */

	/* These are the OIDs of the objects on the converted columns. */
	List	   *foreign_keys;
	List	   *indexes;
	List	   *checks;			/* from 18, NOT NULL constraints too */
	List	   *statistics;

	/* These are the signatures of the functions that the user should read. */
	List	   *functions;

	/* These name the columns whose defaults the user should read. */
	List	   *unknown_defaults;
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

/* This names a column.  It has no padding, so it can be a hash key. */
typedef struct UlidColumnKey
{
	Oid			relid;
	int32		attnum;
} UlidColumnKey;

/* Formats a line as printf() does, and appends it to the list at *lines. */
#define ulid_add_line(lines, ...) \
	(*(lines) = lappend(*(lines), psprintf(__VA_ARGS__)))

/* lines.c */
extern List *ulid_sorted_lines(const List *lines);
extern char *ulid_join_lines(const List *lines, const char *separator);
extern void ulid_begin_setting(List **lines, const char *name,
							   const char *value);
extern void ulid_end_setting(List **lines, const char *name);

/* values.c */
extern UlidTarget ulid_target(Oid funcid);
extern bool ulid_is_string_type(Oid type);
extern bool ulid_is_array_type(Oid type);
extern Oid	ulid_value_type(Oid type);
extern bool ulid_is_convertible(const UlidTarget *target, Oid type);
extern Oid	ulid_new_type(const UlidTarget *target, Oid type);
extern List *ulid_read_values(const UlidTarget *target, Datum datum,
							  Oid value_type, bool is_array);
extern UlidVerdict ulid_judge(const UlidTarget *target, const UlidValue *value);
extern bool ulid_keeps_constant(const UlidTarget *target,
								const Const *constant);
extern char *ulid_quote_value(const UlidValue *value);

/* reach.c */
extern Form_pg_attribute ulid_column(Oid relid, AttrNumber attnum);
extern char *ulid_column_name(Oid relid, AttrNumber attnum);
extern List *ulid_converted_columns(const UlidReached *table);
extern List *ulid_column_origins(Oid relid, const char *name);
extern UlidColumnKey ulid_original_column(Oid relid, AttrNumber attnum);
extern bool ulid_is_converted(const UlidConversion *conversion, Oid relid,
							  AttrNumber attnum);
extern void ulid_reach(UlidConversion *conversion, List *relids, List *attnums);

/* rows.c */
extern void ulid_check_rows(const UlidConversion *conversion);

/* snapshot.c */
extern void ulid_check_snapshot(const UlidConversion *conversion);

/* whole_rows.c */
extern bool ulid_is_whole_row(Node *node);
extern bool ulid_reads_whole_row(Form_pg_depend use, Oid row_type);
extern bool ulid_is_use_in_expression(Form_pg_depend use);

/* expressions.c */
extern Node *ulid_cast_argument(Node *node);
extern AttrNumber ulid_id_column(const UlidReached *table, Node *expression);
extern AttrNumber ulid_misread_column(const UlidTarget *target,
									  const UlidReached *table,
									  Node *expression, bool in_index);

/* defaults.c */
extern UlidDefault ulid_judge_default(const UlidTarget *target,
									  Form_pg_attribute column);
extern List *ulid_unknown_defaults(const UlidConversion *conversion);
extern char *ulid_new_default(const UlidTarget *target,
							  Form_pg_attribute column);

/* copies.c */
extern Oid	ulid_original_index(Oid index);
extern List *ulid_indexes_to_rebuild(const UlidConversion *conversion);
extern bool ulid_is_lost_copy(Form_pg_constraint check);
extern List *ulid_checks_to_rebuild(const UlidConversion *conversion);
extern List *ulid_foreign_keys_to_rebuild(const UlidConversion *conversion);

/* obstacles.c */
extern List *ulid_find_obstacles(const UlidConversion *conversion);

/* functions.c */
extern List *ulid_functions_to_read(const UlidConversion *conversion);

/* rebuild.c */
extern List *ulid_drop_dependents(const UlidConversion *conversion);
extern List *ulid_restore_dependents(const UlidConversion *conversion);

/* statements.c */
extern char *ulid_write_script(const UlidConversion *conversion);

#endif							/* ULID_CONVERT_H */
