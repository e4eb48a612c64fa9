/*
 * notes.c
 *	  Keep the notes of a survey for as long as a query is being planned.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "planner/estimates/estimates.h"

#define SH_PREFIX		notes
#define SH_ELEMENT_TYPE UlidNote
#define SH_KEY_TYPE		const void *
#define SH_KEY			key
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (uintptr_t) (key))
#define SH_EQUAL(table, a, b)	((a) == (b))
#define SH_SCOPE		static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* They live and die with the memory that their keys point into. */
static notes_hash *latest_notes;

static void
forget_notes(void *notes)
{
	if (latest_notes == notes)
		latest_notes = NULL;
}

static notes_hash *
get_notes(MemoryContext context)
{
	if (latest_notes == NULL || latest_notes->ctx != context)
	{
		MemoryContextCallback *callback = MemoryContextAlloc(context, sizeof(MemoryContextCallback));
		notes_hash *notes = notes_create(context, 8, NULL);

		callback->func = forget_notes;
		callback->arg = notes;
		MemoryContextRegisterResetCallback(context, callback);
		latest_notes = notes;
	}
	return latest_notes;
}

/* NULL if there is none.  Adding a note, or planning another query, may move it. */
UlidNote *
ulid_find_note(PlannerInfo *root, const void *key)
{
	return notes_lookup(get_notes(root->planner_cxt), key);
}

UlidNote *
ulid_add_note(PlannerInfo *root, const void *key)
{
	bool		found;

	return notes_insert(get_notes(root->planner_cxt), key, &found);
}
