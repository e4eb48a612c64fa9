# Random schemas around one key, orders.id, with all that a conversion could lose.
package Schemas;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT_OK = qw(generate);

sub one_of { my @choices = @_; return $choices[ rand @choices ]; }
sub some_of { my @choices = @_; return grep { rand() < 0.5 } @choices; }

my $serial;

sub name { return one_of('n%d', '"It\'s $ulid$ %d"', '"select ""%d"') =~ s/%d/++$serial/er; }
sub options { return one_of('', ' WITH (fillfactor = ' . (50 + int rand 40) . ')'); }
sub comment { my ($object) = @_; return some_of("COMMENT ON $object IS E'it''s \\\\ \$ulid\$\\n$serial'"); }

# What may stand on a table's column
sub decorate
{
	my ($table, $column, $is_leaf, $upwards) = @_;
	my ($unique, $plain, $partial, $check, $statistics, $constraint) = map { name() } 1 .. 6;
	my $space = one_of('', ' TABLESPACE elsewhere');

	return map { @$_ } some_of(
		[   "CREATE UNIQUE INDEX $unique ON $table ($column, day)" . options() . $space, comment("INDEX $unique"),
			some_of("ALTER TABLE $table REPLICA IDENTITY USING INDEX $unique",
				("ALTER TABLE $table CLUSTER ON $unique") x $is_leaf)
		],
		[   "ALTER TABLE $table ADD CONSTRAINT $constraint UNIQUE (day, $column)"
			  . options()
			  . ($space && " USING INDEX$space")
			  . one_of('', ' DEFERRABLE'),
			comment("CONSTRAINT $constraint ON $table")
		],
		[   "CREATE INDEX $plain ON $table "
			  . one_of("($column DESC)", "USING hash ($column)", "(day) INCLUDE ($column)"),
			comment("INDEX $plain")
		],
		[   "CREATE INDEX $partial ON $table ((day + 1)) WHERE $column IS NOT NULL",
			some_of("ALTER INDEX $partial ALTER 1 SET STATISTICS 77",
				"ALTER INDEX $partial DEPENDS ON EXTENSION plpgsql")
		],
		[   "ALTER TABLE $table ADD CONSTRAINT $check CHECK (num_nulls($column, day) < 2)" . one_of('', ' NOT VALID'),
			comment("CONSTRAINT $check ON $table")
		],
		([ "ALTER TABLE $table ADD CONSTRAINT shared CHECK ($column IS NOT NULL)",
			comment("CONSTRAINT shared ON $table") ]) x $upwards,
		[   "CREATE STATISTICS $statistics ON $column, day FROM $table", comment("STATISTICS $statistics"),
			some_of("ALTER STATISTICS $statistics SET STATISTICS 33")
		],
		[ "ALTER TABLE ONLY $table ALTER $column SET STATISTICS 55, ALTER $column SET (n_distinct = 5)",
			comment("COLUMN $table.$column") ],
		[ "GRANT SELECT ($column) ON $table TO reader", "GRANT INSERT ON $table TO PUBLIC" ],
		[ "ALTER TABLE $table ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
			"CREATE POLICY p ON $table USING (day < 0)" ]);
}

sub refer
{
	my ($table, $column, $is_leaf) = @_;
	my $key = name();

	return "ALTER TABLE $table ADD CONSTRAINT $key FOREIGN KEY ($column, day) REFERENCES orders"
	  . one_of('', '', ' ON DELETE CASCADE', ' MATCH FULL DEFERRABLE INITIALLY DEFERRED', (' NOT VALID') x $is_leaf),
	  comment("CONSTRAINT $key ON $table");
}

# The statements that make a table, and its members from the top down as [name, is a leaf]
sub family
{
	my ($table, $columns, @shapes) = @_;
	my $shape = one_of(@shapes);

	return [ "CREATE TABLE $table ($columns)" ], [ $table, 1 ] if $shape eq 'plain';
	return [ "CREATE TABLE $table ($columns)", "CREATE TABLE ${table}_1 () INHERITS ($table)" ],
	  [ $table, 1 ], [ "${table}_1", 1 ]
	  if $shape eq 'inherited';
	return [
		"CREATE TABLE $table ($columns) PARTITION BY LIST (day)",
		"CREATE TABLE ${table}_1 (gone integer, $columns)", "ALTER TABLE ${table}_1 DROP gone",
		"ALTER TABLE $table ATTACH PARTITION ${table}_1 FOR VALUES IN (1)",
		"CREATE TABLE ${table}_2 PARTITION OF $table DEFAULT PARTITION BY RANGE (day)",
		"CREATE TABLE ${table}_3 PARTITION OF ${table}_2 DEFAULT"
	  ],
	  [ $table, 0 ], [ "${table}_2", 0 ], [ "${table}_1", 1 ], [ "${table}_3", 1 ];
}

# generate(SEED): the key's type, and the SQL
sub generate
{
	my ($seed) = @_;
	srand $seed;
	$serial = 0;

	my $type = one_of('uuid', 'uuid', 'text', 'character varying(36)', 'public.old_id');
	my $value = "'018eafc1-8435-0cf0-5803-c72d06e78011'";
	my ($orders, @orders) = family('orders', "id $type NOT NULL, day integer NOT NULL", qw(plain partitioned));
	my ($lines, @lines) =
	  family('lines', "day integer NOT NULL, \"Order\" $type NOT NULL",
		qw(plain partitioned partitioned inherited));

	# From the bottom up, a parent adopts what its partitions have.
	my $upwards = one_of(0, 1, 1);
	@$_ = reverse @$_ for (\@lines, \@orders) x $upwards;
	my @statements = (
		@$orders, @$lines,
		(map { 'ALTER TABLE ' . $_->[0] . ' ADD CONSTRAINT ' . name() . ' PRIMARY KEY (id, day)' . options() }
			  grep { $_->[1] && $_->[0] ne 'orders' } some_of(@orders)),
		'ALTER TABLE orders ADD PRIMARY KEY (id, day)',
		"INSERT INTO orders VALUES ($value, 1), ($value, 2)", "INSERT INTO lines VALUES (1, $value), (2, $value)",
		(map { refer($_->[0], '"Order"', $_->[1]) } grep { $_->[0] eq 'lines' || rand() < 0.5 } @lines),
		(map { decorate($_->[0], 'id', $_->[1], $upwards) } @orders),
		(map { decorate($_->[0], '"Order"', $_->[1], $upwards) } @lines));
	return $type, join ";\n", @statements, '';
}

1;
