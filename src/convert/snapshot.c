/*
 * snapshot.c
 *	  Refuse to convert from an old view of the constraints.
 *
 * The server prints a constraint as the transaction's snapshot sees it, both
 * for the script and when ALTER TABLE rebuilds one.  Under REPEATABLE READ that
 * snapshot can be older than the script's locks.  A constraint that another
 * session has validated since would then come back NOT VALID.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "convert/convert.h"

/* Does the transaction's snapshot see the current version of a constraint? */
static bool
sees_current_version(Oid constraint)
{
	HeapTuple	current = ulid_catalog_row(CONSTROID, constraint);
	Snapshot	snapshot = RegisterSnapshot(GetTransactionSnapshot());
	List	   *rows = ulid_rows_as_of(ConstraintRelationId, ConstraintOidIndexId,
									   Anum_pg_constraint_oid, constraint, snapshot);
	HeapTuple	seen;

	UnregisterSnapshot(snapshot);
	if (rows == NIL)
		return false;

	seen = linitial(rows);
	return ItemPointerEquals(&seen->t_self, &current->t_self);
}

/* Raises an error if a constraint to rebuild has changed since the snapshot. */
void
ulid_check_snapshot(const UlidConversion *conversion)
{
	List	   *constraints;
	ListCell   *cell;

	if (!IsolationUsesXactSnapshot())
		return;

	constraints = list_concat_copy(conversion->foreign_keys,
								   conversion->checks);
	foreach(cell, conversion->indexes)
	{
		Oid			constraint = get_index_constraint(lfirst_oid(cell));

		if (OidIsValid(constraint))
			constraints = lappend_oid(constraints, constraint);
	}

	foreach(cell, constraints)
	{
		if (!sees_current_version(lfirst_oid(cell)))
			ereport(ERROR,
					(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					 errmsg("constraint \"%s\" has changed since this transaction began",
							get_constraint_name(lfirst_oid(cell))),
					 errhint("Run the conversion again in a new transaction.")));
	}
}
