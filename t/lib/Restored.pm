# Checks on a database that started as t/schema.sql and has been moved.
package Restored;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(sql);

our @EXPORT_OK = qw(create_original check_restored);

# Creates the database "original"; returns its fingerprint.
sub create_original
{
	my ($node) = @_;

	sql($node, 'CREATE DATABASE original');
	sql($node, slurp_file('t/schema.sql'), 'original');
	return sql($node, 'TABLE fingerprint', 'original');
}

sub check_restored
{
	my ($node, $database, $fingerprint) = @_;

	is(sql($node, 'TABLE fingerprint', $database), $fingerprint, "$database: the same rows");

	# Three days of one row a minute, each of which every index must find
	for my $table (qw(parts by_hash by_gist by_gin by_minmax by_multi by_bloom))
	{
		my $query = "SELECT sum((SELECT count(*) FROM $table t WHERE t.id = e.id)) FROM events e";

		like(sql($node, "SET enable_seqscan = off; EXPLAIN $query; $query", $database),
			qr/Index Cond: \(id = e.id\).*\n4320\z/s, "$database: the index of $table");
	}
	is( sql($node, "SELECT count(*) FROM parts WHERE id >= date '2024-01-02' AND id < date '2024-01-03'", $database),
		1440, "$database: a time window");
	is(sql($node, 'INSERT INTO events DEFAULT VALUES RETURNING is_early', $database),
		'f', "$database: the default");
	return;
}

1;
