# The manual's query finds the types that pg_upgrade cannot create, and no
# others.  pg_upgrade stops at the first, so this test replays its dump instead,
# and sees which types are missing afterwards.  t/upgrade.pl tests the cure.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

my $node = start_node('upgrade_types');
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
my (undef, $query) =
  examples('docs/operations.md', 'sql', 'Types that stop pg_upgrade');

sql($node, q{
	CREATE DOMAIN bad_default AS ulid_lower DEFAULT gen_ordered_ulid();
	CREATE DOMAIN bad_uuid AS uuid DEFAULT gen_ordered_ulid();
	CREATE DOMAIN bad_from_uuid AS ulid DEFAULT gen_random_uuid();
	CREATE DOMAIN bad_from_text AS ulid DEFAULT current_setting('app.id');
	CREATE DOMAIN bad_lower_text AS ulid_lower
		DEFAULT current_setting('app.id');
	CREATE DOMAIN bad_array AS ulid_lower[] DEFAULT ARRAY[gen_ulid()];
	CREATE DOMAIN bad_operator AS ulid_lower
		CHECK (VALUE <> '00000000000000000000000000');
	CREATE DOMAIN bad_time AS ulid CHECK (VALUE::timestamptz > '2020-01-01');
	CREATE TYPE bad_range AS RANGE (subtype = ulid_lower);

	CREATE DOMAIN good_lower AS ulid_lower;
	CREATE TYPE bad_domain_range AS RANGE (subtype = good_lower);
	CREATE DOMAIN good_id AS ulid DEFAULT gen_ordered_ulid();
	CREATE DOMAIN bad_nested AS good_id CHECK (VALUE::uuid IS NOT NULL);
	CREATE DOMAIN bad_heir AS bad_time;
	CREATE TYPE bad_pair AS (ids bad_time[]);

	CREATE FUNCTION parsed(id ulid) RETURNS timestamptz RETURN id::timestamptz;
	CREATE DOMAIN bad_function AS ulid CHECK (parsed(VALUE) > '2020-01-01');
	CREATE TABLE events (id ulid PRIMARY KEY,
		at timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED);
	CREATE TYPE bad_row AS (event events);
	CREATE VIEW times AS SELECT gen_ulid()::timestamptz AS at;
	CREATE DOMAIN bad_view_row AS times;

	CREATE TABLE by_lower (id ulid_lower) PARTITION BY RANGE (id);
	CREATE TYPE bad_lower_key AS (rows by_lower[]);
	CREATE TABLE by_time (id ulid) PARTITION BY RANGE ((id::timestamptz));
	CREATE TYPE bad_time_key AS (rows by_time[]);
	CREATE TABLE by_id (id ulid, other ulid_lower) PARTITION BY RANGE (id);
	CREATE TYPE good_key AS (rows by_id[]);

	CREATE DOMAIN good_operator AS ulid
		CHECK (VALUE <> '00000000000000000000000000');
	CREATE DOMAIN good_time AS ulid CHECK (VALUE >= timestamptz '2020-01-01');
	CREATE DOMAIN good_text AS ulid_lower CHECK (VALUE::text LIKE '0%');
	CREATE DOMAIN good_bystander AS varchar DEFAULT now()::date
		CHECK (VALUE <> '');
	CREATE DOMAIN good_unvalidated AS ulid;
	ALTER DOMAIN good_unvalidated
		ADD CHECK (VALUE::timestamptz > '2020-01-01') NOT VALID;
	CREATE TYPE good_range AS RANGE (subtype = ulid);
	CREATE TYPE good_pair AS (id ulid_lower, other good_id);
	CREATE TABLE plain (id good_id PRIMARY KEY DEFAULT gen_ulid()::good_id,
		key ulid_lower DEFAULT gen_ulid());

	CREATE FUNCTION quoted(id ulid) RETURNS timestamptz LANGUAGE sql
		AS 'SELECT id::timestamptz';
	CREATE DOMAIN good_function AS ulid CHECK (quoted(VALUE) > '2020-01-01');

	CREATE DATABASE replayed});

my $names = "SELECT typname FROM pg_type
	WHERE typname ~ '^(good|bad)_' AND typtype <> 'm' ORDER BY 1";
my @all = split /\n/, sql($node, $names);
my @bad = grep { /^bad/ } @all;

is_deeply([ sort split /\n/, sql($node, $query) ],
	\@bad, 'the query lists each bad type and no good one');

$node->command_ok(
	[ qw(pg_dump --binary-upgrade --schema-only -f), $dump, 'postgres' ],
	'the dump that pg_upgrade would make');

# Only a server in binary upgrade mode can run that dump.
system_or_bail('pg_ctl', 'restart', '-s', '-o', '-b',
	'-D', $node->data_dir, '-l', $node->logfile);
$node->psql('replayed', slurp_file($dump), on_error_stop => 0,
	stderr => \my $errors);

is_deeply([ split /\n/, sql($node, $names, 'replayed') ],
	[ grep { /^good/ } @all ], 'it creates each good type and no bad one')
  or diag $errors;

done_testing();
