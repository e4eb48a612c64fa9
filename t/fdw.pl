# Range and hash partitions over two postgres_fdw servers.
use strict;
use warnings;

use Test::More;
use UlidTest qw(start_node sql examples);

my $node = start_node('coordinator');
my @shards = map { start_node("shard_$_") } 0, 1;
my @ranges = ("FROM (MINVALUE) TO (ulid_min('2024-01-02'))", "FROM (ulid_min('2024-01-02')) TO (MAXVALUE)");
my ($declare, $recent) = examples('docs/operations.md', 'sql', 'postgres_fdw');

sql($node, q{
	CREATE EXTENSION postgres_fdw;
	CREATE TABLE events (id ulid) PARTITION BY RANGE (id);
	CREATE TABLE hashed (id ulid) PARTITION BY HASH (id)});
for my $i (0, 1)
{
	my ($host, $port) = ($shards[$i]->host, $shards[$i]->port);

	sql($shards[$i], "CREATE TABLE ${_}_$i (id ulid PRIMARY KEY)") for qw(events hashed);
	sql($node, qq{
		CREATE SERVER shard_$i FOREIGN DATA WRAPPER postgres_fdw
			OPTIONS (host '$host', port '$port', dbname 'postgres', batch_size '500');
		CREATE USER MAPPING FOR CURRENT_USER SERVER shard_$i;
		CREATE FOREIGN TABLE events_$i PARTITION OF events FOR VALUES $ranges[$i] SERVER shard_$i;
		CREATE FOREIGN TABLE hashed_$i PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER $i) SERVER shard_$i});
}

# One row a minute for two days, and one from now
sql($node, q{
	INSERT INTO events SELECT gen_ulid(t)
	FROM generate_series(timestamptz '2024-01-01', '2024-01-02 23:59', '1 minute') t UNION ALL SELECT gen_ulid();
	INSERT INTO hashed TABLE events});

# The count, how many servers were asked, and where the rows were filtered
sub outcome
{
	my ($query, $prepare) = @_;
	my $session = 'SET plan_cache_mode = force_generic_plan;' . ($prepare // '');
	my $plan = sql($node, "$session; EXPLAIN (ANALYZE, VERBOSE) $query");
	my $asked = () = $plan =~ /Foreign Scan .*\(actual/g;

	return join ' ', sql($node, "$session; $query"), $asked, $plan =~ /Filter:/ ? 'local' : 'remote';
}

my $count = 'SELECT count(*) FROM';
my $hour = "id >= timestamptz '2024-01-01 10:00' AND id < timestamptz '2024-01-01 11:00'";
my $id = sql($node, 'SELECT min(id) FROM events');

is(outcome("$count events WHERE $hour"), '60 1 local', 'nothing is sent without the option');
sql($node, $declare =~ s/shard/shard_$_/r) for 0, 1;

is(outcome("$count events WHERE $hour"), '60 1 remote', 'constant times');
is(outcome("$count hashed WHERE $hour"), '60 2 remote', 'constant times, by hash');
is( outcome(
		"EXECUTE q ('2024-01-02 10:00', '2024-01-02 11:00')",
		"PREPARE q (timestamptz, timestamptz) AS $count events WHERE id >= \$1 AND id < \$2"),
	'60 1 remote', 'times as parameters');
is(outcome("$count events WHERE " . $hour =~ s/id /id::timestamptz /gr), '60 1 remote', 'the cast');
is(outcome("$count events WHERE id::timestamp < (SELECT date '2024-01-02')"), '1440 1 remote', 'the cast to timestamp');
is(outcome("$count events WHERE ulid_epoch_ms(id) > (SELECT 0)"), '2881 2 remote', 'milliseconds');
is(outcome($recent), '1 1 remote', 'now() in a subquery');
is(outcome("$count events WHERE id >= now() - interval '1 hour'"), '1 1 local', 'a bare now() only prunes');

sql($shards[0], 'CREATE TABLE stamped AS SELECT gen_ulid() AS id, now() + n * interval \'1 day\' AS ts
	FROM generate_series(-1, 1, 2) n');
sql($node, 'CREATE FOREIGN TABLE stamped (id ulid, ts timestamptz) SERVER shard_0');
is(sql($node, 'SELECT (id >= ts) AND count(*) > 0 FROM stamped GROUP BY id >= ts ORDER BY 1'),
	"f\nt", 'a comparison as a grouping key');

sql($shards[0], "CREATE TABLE links AS SELECT id, 'job_' || id AS ref, id::varchar AS plain FROM events_0");
sql($node, 'CREATE FOREIGN TABLE links (id ulid, ref text, plain varchar) SERVER shard_0');
is(outcome("$count links WHERE $_"), '1440 1 remote', "$_ keeps its meaning")
  for "id = ulid_from_prefixed(ref, 'job_')", 'id = ulid_from_text(plain)', 'id = plain';

# The other server finds the key for a generated column by itself.
my $made = 'made timestamptz GENERATED ALWAYS AS (id::ulid::timestamptz) STORED';
for my $type (qw(ulid uuid))
{
	sql($shards[0], qq{
		CREATE TABLE ${type}s (id $type PRIMARY KEY, $made);
		CREATE STATISTICS ${type}_time ON (id::ulid::timestamptz) FROM ${type}s;
		INSERT INTO ${type}s TABLE events_0});
	sql($node, "CREATE FOREIGN TABLE ${type}s (id $type, $made) SERVER shard_0");
	for my $time ('made', 'id::ulid::timestamptz')
	{
		my $query = "$count ${type}s WHERE " . $hour =~ s/id /$time /gr;

		is(outcome($query, "SET ulid.enable_time_rewrite = $_"), '60 1 remote', "$type, $time, rewrite $_")
		  for qw(on off);
		my ($sent) = sql($node, "EXPLAIN VERBOSE $query") =~ /Remote SQL: (.*)/;
		like(sql($shards[0], "SET enable_seqscan = off; EXPLAIN $sent"), qr/Index Cond/,
			"$type, $time: the remote key is used");
		is(sql($node, "SELECT $time FROM ${type}s WHERE ${time}::date = '2024-01-01' ORDER BY 1 DESC, id LIMIT 1"),
			'2024-01-01 23:59:00+00', "$type, $time: a day and an order");
	}
}

for my $table (qw(events hashed))
{
	is(outcome("EXECUTE q ('$id')", "PREPARE q ($_) AS $count $table WHERE id = \$1"),
		'1 1 remote', "$table: an id bound as $_")
	  for qw(ulid text varchar bpchar);
}

done_testing();
