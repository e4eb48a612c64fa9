/*
 * unit.c
 *	  Tests of the codec and the generators' steps.  Prints TAP.
 */
#include <stdio.h>

#include "reference.h"
#include "core/ordered.h"

#define KNOWN_MS		INT64_C(1712345678901)
#define KNOWN_TEXT		"01HTQW311N1KR5G0Y75M3EF00H"
#define RANDOM_CASES	200000

static const unsigned char known_randomness[] = {
	0x0c, 0xf0, 0x58, 0x03, 0xc7, 0x2d, 0x06, 0xe7, 0x80, 0x11
};

static int	tests;
static int	failures;

static void
check(bool ok, const char *name)
{
	printf("%s %d - %s\n", ok ? "ok" : "not ok", ++tests, name);
	failures += !ok;
}

/* A seeded linear congruential generator, the same on every platform */
static unsigned char
random_byte(void)
{
	static uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + 1;
	return (unsigned char) (state >> 56);
}

static bool
prints_as(const Ulid *id, const char *str)
{
	char		out[ULID_TEXT_LEN];

	ulid_encode(id, out);
	return memcmp(out, str, ULID_TEXT_LEN) == 0;
}

static UlidSequence
sequence_at(const char *str)
{
	UlidSequence seq = {.started = true};

	reference_parse(str, strlen(str), &seq.last);
	return seq;
}

static int
sign(int n)
{
	return (n > 0) - (n < 0);
}

static void
test_known_answers(void)
{
	Ulid		id;
	UlidParseFault fault;
	UlidParseStatus status;

	ulid_set_parts(&id, KNOWN_MS, known_randomness);
	check(prints_as(&id, KNOWN_TEXT), "known text");
	check(memcmp(id.data, "\x01\x8e\xaf\xc1\x84\x35", 6) == 0 &&
		  memcmp(id.data + 6, known_randomness, 10) == 0, "known bytes");

	status = ulid_parse("7ZZZZZZZZZZZZZZZZZZZZZZZZZ", 26, &id, &fault);
	check(status == ULID_PARSE_OK &&
		  ulid_get_ms(&id) == INT64_C(281474976710655), "largest id");

	status = ulid_parse("80000000000000000000000000", 26, &id, &fault);
	check(status == ULID_PARSE_OVERFLOW, "one past the largest id");
}

static void
test_random_ids(void)
{
	Ulid		id = {{0}};
	bool		encodes = true;
	bool		parses = true;
	bool		orders = true;

	for (int i = 0; i < RANDOM_CASES; i++)
	{
		Ulid		previous = id;
		char		str[ULID_TEXT_LEN];
		int			byte_order;

		/* Share a prefix of each length with the previous id. */
		for (int b = i % (ULID_LEN + 1); b < ULID_LEN; b++)
			id.data[b] = random_byte();

		reference_encode(&id, str);
		encodes &= prints_as(&id, str);
		parses &= reference_agrees(str, ULID_TEXT_LEN);

		byte_order = sign(memcmp(&id, &previous, ULID_LEN));
		orders &= ulid_compare(&id, &previous) == byte_order;
	}
	check(encodes, "encoding equals the reference");
	check(parses, "parsing equals the reference");
	check(orders, "order is byte order");
}

/* Every byte at every position, and every prefix */
static void
test_damaged(const char *valid)
{
	size_t		len = strlen(valid);
	bool		ok = true;

	for (size_t i = 0; i < len; i++)
	{
		char		str[64];

		memcpy(str, valid, len + 1);
		for (int c = 0; c < 256; c++)
		{
			str[i] = (char) c;
			ok &= reference_agrees(str, len);
		}
		ok &= reference_agrees(valid, i);
	}
	check(ok, valid);
}

static bool
steps_to(const char *from, int64_t ms_later, const char *to)
{
	UlidSequence seq = sequence_at(from);
	int64_t		ms = ulid_get_ms(&seq.last) + ms_later;

	return ulid_step(&seq, ms, known_randomness) && prints_as(&seq.last, to);
}

static void
test_step(void)
{
	UlidSequence seq = {.started = false};

	check(ulid_step(&seq, 0, known_randomness) &&
		  prints_as(&seq.last, "00000000001KR5G0Y75M3EF00H"),
		  "the first id is random, even at millisecond 0");
	check(steps_to("01GGS5FGGZA4DPDE82PHAEB7SZ", 0,
				   "01GGS5FGGZA4DPDE82PHAEB7T0"),
		  "the same millisecond adds 1");
	check(steps_to("01GGS5FGGZA4DPDE82PHAEB7SZ", -60000,
				   "01GGS5FGGZA4DPDE82PHAEB7T0"),
		  "an earlier millisecond adds 1");
	check(steps_to("01GGS5FGGZA4DPDE82PHAEB7SZ", 1,
				   "01GGS5FGH01KR5G0Y75M3EF00H"),
		  "a later millisecond takes fresh randomness");

	/* 64 bits are 12 digits and the low four bits of the next. */
	check(steps_to("01GGS5FGGZ000FZZZZZZZZZZZZ", 0,
				   "01GGS5FGGZ000G000000000000"),
		  "carry across 64 bits");
	check(steps_to("01GGS5FGGZFZZZZZZZZZZZZZZZ", 0,
				   "01GGS5FGGZG000000000000000"),
		  "carry into the top bit");
	check(steps_to("01GGS5FGGZZZZZZZZZZZZZZZZY", 0,
				   "01GGS5FGGZZZZZZZZZZZZZZZZZ"),
		  "the last id of a millisecond is used");

	seq = sequence_at("01GGS5FGGZZZZZZZZZZZZZZZZZ");
	check(!ulid_step(&seq, ulid_get_ms(&seq.last), known_randomness) &&
		  !ulid_step(&seq, 0, known_randomness) &&
		  prints_as(&seq.last, "01GGS5FGGZZZZZZZZZZZZZZZZZ"),
		  "overflow fails and changes nothing");
	check(steps_to("01GGS5FGGZZZZZZZZZZZZZZZZZ", 1,
				   "01GGS5FGH01KR5G0Y75M3EF00H"),
		  "the next millisecond ends an overflow");
}

/*
 * Ids are written as UUIDs here, which show the fields.  A NULL for "to" means
 * that the step must fail and change nothing.
 */
static bool
orders_to(const char *from, uint64_t tick, uint64_t random, const char *to)
{
	UlidSequence seq = sequence_at(from);
	UlidSequence want = sequence_at(to ? to : from);

	return ulid_step_ordered(&seq, tick, random) == (to != NULL) &&
		memcmp(&seq.last, &want.last, ULID_LEN) == 0;
}

static void
test_ordered(void)
{
	const char *from = "018eafc1-8435-7800-8000-000000000005";
	const uint64_t tick = UINT64_C(0x018eafc18435800);
	UlidSequence seq = {.started = false};
	UlidSequence want = sequence_at("00000000-0000-7000-8123-456789abcdef");

	/* 500 of 1000 microseconds are 0x800 of 0x1000, and 999 are 4091.9. */
	check(ulid_tick_of(KNOWN_MS * 1000 + 500) == tick &&
		  ulid_tick_of(999) == 4091 &&
		  ulid_tick_of(1000) == 4096, "ticks");
	check(ulid_step_ordered(&seq, 0, UINT64_C(0x4123456789abcdef)) &&
		  memcmp(&seq.last, &want.last, ULID_LEN) == 0,
		  "the first ordered id is random, even at tick 0");
	check(orders_to(from, tick + 1, UINT64_MAX,
					"018eafc1-8435-7801-bfff-ffffffffffff"),
		  "a later tick takes 62 fresh bits");
	check(orders_to(from, tick, 0,
					"018eafc1-8435-7800-8000-000000000006"),
		  "the smallest step is 1");
	check(orders_to(from, 0, UINT64_MAX,
					"018eafc1-8435-7800-9000-000000000005"),
		  "the largest is 2^60, and an earlier tick steps too");
	check(orders_to("018eafc1-8435-7800-bfff-fffffffffffe", tick, 0,
					"018eafc1-8435-7800-bfff-ffffffffffff"),
		  "the last id of a tick is used");
	check(orders_to("018eafc1-8435-7800-bfff-ffffffffffff", tick, 0x20,
					"018eafc1-8435-7801-8000-000000000002"),
		  "carry past the variant");
	check(orders_to("018eafc1-84ff-7fff-bfff-ffffffffffff", tick, 0,
					"018eafc1-8500-7000-8000-000000000000"),
		  "carry past the version");
	check(orders_to("ffffffff-ffff-7fff-bfff-fffffffffffe", tick, 0,
					"ffffffff-ffff-7fff-bfff-ffffffffffff"),
		  "the last ordered id is used");
	check(orders_to("ffffffff-ffff-7fff-bfff-ffffffffffff", tick, 0, NULL),
		  "a step past it fails and changes nothing");
}

int
main(void)
{
	test_known_answers();
	test_random_ids();
	test_damaged(KNOWN_TEXT);
	test_damaged("  " KNOWN_TEXT "  ");
	test_damaged("018eafc184350cf05803c72d06e78011");
	test_damaged("018eafc1-8435-0cf0-5803-c72d06e78011");
	test_damaged("{018EAFC1-8435-0CF0-5803-C72D06E78011}");
	test_damaged("{018eafc184350cf05803c72d06e78011}");
	test_damaged("018e-afc1-8435-0cf0-5803-c72d-06e7-8011");
	test_step();
	test_ordered();
	printf("1..%d\n", tests);
	return failures > 0;
}
