/*
 * obstacles.h
 *	  What the files that search for a conversion's obstacles share.
 */
#ifndef ULID_OBSTACLES_H
#define ULID_OBSTACLES_H

#include "convert/convert.h"

typedef struct UlidObstacleSearch
{
	const UlidConversion *conversion;
	const UlidTarget *target;
	const UlidReached *table;	/* the one that is being searched */
	List	   *obstacles;		/* in no order, and with repeats */
} UlidObstacleSearch;

/* obstacle_list.c */
extern void ulid_add_obstacle(UlidObstacleSearch *search, const char *object,
							  const char *reason);
extern char *ulid_object_title(Oid catalog, Oid oid);
extern char *ulid_column_title(Oid relid, int attnum);
extern char *ulid_original_column_title(Oid relid, int attnum);
extern char *ulid_index_title(Oid index);
extern char *ulid_own_column_title(const UlidObstacleSearch *search, int attnum);
extern char *ulid_dependent_title(Form_pg_depend use);
extern List *ulid_obstacle_lines(List *obstacles);

/* obstacle_uses.c */
extern void ulid_check_use(UlidObstacleSearch *search, Form_pg_depend use);

#endif							/* ULID_OBSTACLES_H */
