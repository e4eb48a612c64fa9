/*
 * command.c
 *	  What creating and dropping partitions share.
 *
 * Both work by ordinary statements with the caller's rights, so that event
 * triggers and other extensions see them.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "partition/partition.h"

/*
 * Check a call whose first argument is the parent, and return its partitions.
 * The lock makes a second caller wait, but not readers and writers.
 */
List *
ulid_start_maintenance(FunctionCallInfo fcinfo, Oid *default_partition)
{
	Oid			parent = PG_GETARG_OID(0);

	/* A scheduled job that quietly did nothing would go unnoticed. */
	for (int i = 0; i < PG_NARGS(); i++)
	{
		if (PG_ARGISNULL(i))
			ereport(ERROR,
					(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					 errmsg("argument %d of %s() must not be null",
							i + 1, get_func_name(fcinfo->flinfo->fn_oid))));
	}

	/* Before the lock, which no one else may take */
	if (!object_ownercheck(RelationRelationId, parent, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(parent));
	return ulid_read_partitions(parent, ShareUpdateExclusiveLock, default_partition);
}

char *
ulid_quoted_name(Oid relid)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)), get_rel_name(relid));
}

void
ulid_run(const char *statement)
{
	SPI_connect();
	if (SPI_execute(statement, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not execute \"%s\"", statement);
	SPI_finish();
}
