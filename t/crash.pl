# Kill a backend under concurrent inserts: nothing committed is lost, and every
# kind of index agrees with the table afterwards.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql wait_for);

my $kills = 5;
my @generators = qw(gen_ulid gen_monotonic_ulid gen_shared_monotonic_ulid gen_ordered_ulid);
my %indexes = (
	hashed => 'hash (hashed)',
	gist => 'gist (gist)',
	gin => 'gin (gin)',
	minmax => 'brin (minmax) WITH (pages_per_range = 2, autosummarize)',
	multi => 'brin (multi ulid_minmax_multi_ops) WITH (pages_per_range = 2)',
	bloom => 'brin (bloom ulid_bloom_ops) WITH (pages_per_range = 2)');

my $node = start_node('crash', conf => ['restart_after_crash = on']);
my $folder = PostgreSQL::Test::Utils::tempdir();

sql($node, 'CREATE EXTENSION amcheck; CREATE TABLE events (id ulid PRIMARY KEY); CREATE TABLE confirmed (id ulid)');
sql($node, "ALTER TABLE events ADD $_ ulid GENERATED ALWAYS AS (id) STORED; CREATE INDEX ON events USING $indexes{$_}")
  for sort keys %indexes;

# psql writes an id down only once its commit is confirmed.
append_to_file("$folder/$_.sql",
	"INSERT INTO events SELECT $_() FROM generate_series(1, 20) RETURNING id;\n" x 50000)
  for @generators;

for my $round (1 .. $kills)
{
	my $goal = sql($node, 'SELECT count(*) FROM events') + 5000;
	my @writers = map {
		IPC::Run::start(
			[   'psql', '-XAtq', '-f', "$folder/$_.sql", '-o', "$folder/$_.ids",
				$node->connstr('postgres') . ' application_name=writer'
			],
			'2>', "$folder/$_.log")
	} @generators;

	wait_for($node, "count(*) > $goal FROM events");
	sql($node, "SELECT brin_summarize_new_values('events_${_}_idx')") for qw(minmax multi bloom);
	my $victim = sql($node,
		"SELECT pid FROM pg_stat_activity WHERE application_name = 'writer' ORDER BY random() LIMIT 1");
	my $log_size = -s $node->logfile;
	is(kill('KILL', $victim), 1, "kill $round");
	$_->finish for @writers;

	# psql would quit before reading its query, which breaks the pipe to it.
	$node->wait_for_log(qr/ready to accept connections/, $log_size);

	sql($node, "\\copy confirmed FROM '$folder/$_.ids'") for @generators;
	is( sql($node, 'SELECT count(*) > 0, count(*) - count(events.id) FROM confirmed LEFT JOIN events USING (id)'),
		't|0', 'every confirmed row is there');
	is(sql($node, "SELECT bt_index_parent_check('events_pkey', true, true)"), '', 'amcheck is clean');
}

# The oracle compares uuids, for which there is no index.
sql($node, 'CREATE TABLE probes AS
	SELECT probe, count(*) FILTER (WHERE id::uuid = probe::uuid) AS "=",
		count(*) FILTER (WHERE id::uuid <= probe::uuid) AS "<="
	FROM (SELECT id FROM events ORDER BY random() LIMIT 50) p (probe), events GROUP BY probe');
for my $column ('id', sort keys %indexes)
{
	my $op = $column =~ /hashed|bloom/ ? '=' : '<=';
	my $query = "SELECT count(*) FROM probes WHERE (SELECT count(*) FROM events WHERE $column $op probe) <> \"$op\"";

	like(sql($node, "SET enable_seqscan = off; EXPLAIN $query; $query"),
		qr/Index Cond: \($column .*\n0\z/s, "the index on $column agrees with the table");
}
note sql($node, 'SELECT count(*) FROM confirmed') . " confirmed rows, $kills kills";

done_testing();
