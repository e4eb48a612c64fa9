/*
 * guard.c
 *	  A trigger that refuses an id which a feed's readers could miss.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog.h"
#include "feed/feed.h"

PG_FUNCTION_INFO_V1(ulid_feed_guard);

/* A BEFORE trigger will not do, since a later one could still change the id. */
static TriggerData *
get_event(FunctionCallInfo fcinfo)
{
	TriggerData *event = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) ||
		!TRIGGER_FIRED_AFTER(event->tg_event) ||
		!TRIGGER_FIRED_FOR_ROW(event->tg_event) ||
		TRIGGER_FIRED_BY_DELETE(event->tg_event) ||
		event->tg_trigger->tgnargs != 1)
		ereport(ERROR,
				(errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				 errmsg("ulid_feed_guard() must be fired AFTER INSERT OR UPDATE, FOR EACH ROW, "
						"with the name of one column")));
	return event;
}

/* Returns the number of the column, whose type must have an id's 16 bytes. */
static int
find_column(Relation table, const char *column, Oid extension_schema)
{
	int			attnum = SPI_fnumber(RelationGetDescr(table), column);
	Oid			type;

	if (attnum <= 0)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("column \"%s\" of relation \"%s\" does not exist",
						column, RelationGetRelationName(table))));

	type = getBaseType(SPI_gettypeid(RelationGetDescr(table), attnum));
	if (type != UUIDOID &&
		type != ulid_type_in(extension_schema, "ulid") &&
		type != ulid_type_in(extension_schema, "ulid_lower"))
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("ulid_feed_guard() cannot guard a column of type %s",
						format_type_be(type))));
	return attnum;
}

/* Returns NULL for a null value. */
static const Ulid *
get_id(TupleTableSlot *row, int attnum)
{
	bool		isnull;
	Datum		value = slot_getattr(row, attnum, &isnull);

	if (isnull)
		return NULL;
	return DatumGetUlidP(value);
}

static bool
update_is_safe(TriggerData *event, int attnum)
{
	const Ulid *old_id = get_id(event->tg_trigslot, attnum);
	const Ulid *new_id = get_id(event->tg_newslot, attnum);

	if (new_id == NULL)
		return false;
	if (old_id != NULL && ulid_compare(old_id, new_id) == 0)
		return true;
	return ulid_is_covered(new_id);
}

/*
 * The server keeps a trigger's FmgrInfo for one partition, in the memory of one
 * statement.
 */
static UlidMoves *
get_moves(FmgrInfo *flinfo, Trigger *trigger)
{
	if (flinfo->fn_extra == NULL)
		flinfo->fn_extra = ulid_find_moves(trigger->tgoid, trigger->tgargs[0],
										   flinfo->fn_mcxt);
	return flinfo->fn_extra;
}

/* An UPDATE that moves a row to another partition fires as an INSERT too. */
static bool
insert_is_safe(TriggerData *event, int attnum, FmgrInfo *flinfo)
{
	Relation	table = event->tg_relation;
	const Ulid *id = get_id(event->tg_trigslot, attnum);
	UlidMoves  *moves;

	if (id == NULL)
		return false;
	if (ulid_is_covered(id))
		return true;

	/* Only a partition's copy of a guard can see a move. */
	if (!event->tg_trigger->tgisclone)
		return false;

	/*
	 * The row itself must not count as having been there before the
	 * statement, or an update of it by another trigger would look like a
	 * departure.  It would for a deferred guard, which runs under a later
	 * snapshot, and after COPY FREEZE, whose rows every snapshot sees.
	 */
	if (event->tg_trigger->tgdeferrable ||
		HeapTupleHeaderXminFrozen(event->tg_trigtuple->t_data))
		return false;

	moves = get_moves(flinfo, event->tg_trigger);
	if (!ulid_row_was_moved(moves, RelationGetRelid(table),
							&event->tg_trigtuple->t_self, id))
		return false;

	if (ulid_partition_may_be_new(moves, RelationGetRelid(table)))
		ereport(ERROR,
				(errcode(ERRCODE_CHECK_VIOLATION),
				 errmsg("cannot move a feed's row to partition \"%s\", "
						"which this transaction has attached or locked exclusively",
						RelationGetRelationName(table)),
				 errdetail("A reader that does not know of the partition yet could miss the row."),
				 errhint("Commit first, and then move the row."),
				 errtable(table)));
	return true;
}

Datum
ulid_feed_guard(PG_FUNCTION_ARGS)
{
	TriggerData *event = get_event(fcinfo);
	Relation	table = event->tg_relation;
	const char *column = event->tg_trigger->tgargs[0];
	Oid			schema = get_func_namespace(fcinfo->flinfo->fn_oid);
	int			attnum = find_column(table, column, schema);
	bool		is_safe;

	if (TRIGGER_FIRED_BY_UPDATE(event->tg_event))
		is_safe = update_is_safe(event, attnum);
	else
		is_safe = insert_is_safe(event, attnum, fcinfo->flinfo);

	if (!is_safe)
		ereport(ERROR,
				(errcode(ERRCODE_CHECK_VIOLATION),
				 errmsg("column \"%s\" of relation \"%s\" must hold an id "
						"that gen_feed_ulid() made in this transaction",
						column, RelationGetRelationName(table)),
				 errdetail("A reader of the feed could miss a row with any other."),
				 errtablecol(table, attnum)));

	return PointerGetDatum(NULL);
}
