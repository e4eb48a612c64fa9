/*
 * sample.h
 *	  What a sample of a table's rows shows of its string and uuid columns.
 */
#ifndef ULID_SAMPLE_H
#define ULID_SAMPLE_H

#include "convert/convert.h"

typedef struct UlidSample
{
	AttrNumber	attnum;
	char	   *name;			/* as ulid_migration_sql() takes it */
	Oid			value_type;
	bool		is_array;
	int64		sampled;		/* how many values, not counting NULLs */
	int64		ids;			/* how many are ids, with or without a prefix */

	/* Each of these is the first such value, or NULL if there was none. */
	char	   *examples[ULID_SPELLINGS];
	char	   *timeless_example;
} UlidSample;

extern bool ulid_is_sampled_type(Oid value_type);
extern List *ulid_sample_table(const UlidTarget *target, Oid relid);

#endif							/* ULID_SAMPLE_H */
