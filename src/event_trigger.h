/*
 * event_trigger.h
 *	  The checks that the event trigger makes of tables that have changed.
 *
 * The statement that changed the tables still holds its locks on them.
 */
#ifndef ULID_EVENT_TRIGGER_H
#define ULID_EVENT_TRIGGER_H

#include "nodes/pg_list.h"

/* string_keys.c */
extern void ulid_refuse_string_keys(Oid relid);

/* stale_times.c */
extern void ulid_mend_stale_times(List *tables, List *columns);

#endif							/* ULID_EVENT_TRIGGER_H */
