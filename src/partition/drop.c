/*
 * drop.c
 *	  Drop the partitions that hold only old ids.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "partition/partition.h"

PG_FUNCTION_INFO_V1(ulid_drop_partitions);

Datum
ulid_drop_partitions(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid			default_partition;
	List	   *partitions = ulid_start_maintenance(fcinfo, &default_partition);
	char	   *parent = ulid_quoted_name(PG_GETARG_OID(0));
	ListCell   *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach(cell, partitions)
	{
		UlidPartition *partition = lfirst(cell);
		char	   *name;
		Datum		value;
		bool		isnull = false;

		if (ulid_partition_until(partition) > PG_GETARG_TIMESTAMPTZ(1))
			break;

		/* A foreign key refuses DROP outright, but on DETACH checks its rows. */
		name = ulid_quoted_name(partition->relid);
		ulid_run(psprintf("ALTER TABLE %s DETACH PARTITION %s", parent, name));
		ulid_run(psprintf("DROP %sTABLE %s",
						  get_rel_relkind(partition->relid) == RELKIND_FOREIGN_TABLE ? "FOREIGN " : "", name));

		value = CStringGetTextDatum(name);
		tuplestore_putvalues(result->setResult, result->setDesc, &value, &isnull);
	}
	return (Datum) 0;
}
