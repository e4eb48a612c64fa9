# The manual's recipes for seven frameworks, as they stand.
#
# Each ends with statements that insert an "event" with its user, and then set
# "latest" and "recent".  $ULID_PYTHON has the Python packages.
use strict;
use warnings;

use Cwd qw(getcwd);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

my $node = start_node('frameworks', conf => [ 'session_preload_libraries = auto_explain', 'auto_explain.log_min_duration = 0' ]);
my $modules = getcwd() . '/t/frameworks/node_modules';
my $python = $ENV{ULID_PYTHON};
my $since = "from datetime import *\nsince = datetime.now(timezone.utc) - timedelta(hours=1)\n";
my $report = "print(round(event.created_at.timestamp() * 1000))\nfor e in latest: print(e.id)\nfor e in recent: print(e.id, e.user.id)\n";
my ($folder, $database);

my ($tables) = examples('docs/clients.md', 'sql');

sub start_project
{
	($database, my %files) = @_;
	$folder = PostgreSQL::Test::Utils::tempdir();

	sql($node, "CREATE DATABASE $database");
	sql($node, 'CREATE EXTENSION ulid', $database);
	symlink $modules, "$folder/node_modules" or die $!;
	for my $name (keys %files)
	{
		make_path(dirname("$folder/$name"));
		append_to_file("$folder/$name", $files{$name});
	}
	return;
}

# What a shell command prints in the project's folder; dies if it fails.
sub run_in_project
{
	my ($command) = @_;
	my $output;

	local @ENV{qw(PGHOST PGPORT PGDATABASE PGUSER)} = ($node->host, $node->port, $database, sql($node, 'SELECT current_user'));
	local $ENV{DATABASE_URL} = "postgresql:///$database";
	local $ENV{PYTHONPATH} = $folder;
	IPC::Run::run([ 'sh', '-ec', "cd '$folder'; $command" ], '<', \undef, '>&', \$output) or die "$command: $output";
	return $output;
}

# A schema tool leaves the tables, which have rows, as they are.
sub check_left_alone
{
	my ($name, $command, $prefix) = @_;
	my ($users, $events) = $prefix ? ("${prefix}user", "${prefix}event") : qw(users events);
	my $state = sub {
		return sql($node, "SELECT u::text FROM $users u ORDER BY 1; SELECT e::text FROM $events e ORDER BY 1", $database)
		  . (run_command([ 'pg_dump', '-s', "-t$users", "-t$events", $node->connstr($database) ]))[0] =~ s/^\\.*//gmr;
	};
	my $before = $state->();

	run_in_project($command);
	is($state->(), $before, "$database: $name");
	return;
}

# As an application has them before it converts its keys
sub check_old_tables
{
	my ($command) = @_;

	sql($node, "CREATE TABLE users (id varchar(26) PRIMARY KEY);
		CREATE TABLE events (id varchar(26) PRIMARY KEY, user_id varchar(26) REFERENCES users, created_at timestamptz DEFAULT '2020-01-01');
		CREATE UNIQUE INDEX ON events (user_id, created_at);
		INSERT INTO users VALUES (gen_ulid()); INSERT INTO events SELECT gen_ulid(), id FROM users", $database);
	check_left_alone('schema sync leaves tables that are not converted alone', $command);
	sql($node, "DROP TABLE users, events; $tables", $database);
	return;
}

# The command prints the event's time in milliseconds, the latest ids, and the
# recent one with its user.  Of its queries, so many are on created_at.
sub check_use
{
	my ($command, $queries, $prefix) = @_;
	my ($users, $events) = $prefix ? ("${prefix}user", "${prefix}event") : qw(users events);

	sql($node, "INSERT INTO $users VALUES (ulid_min('2020-01-01'));
		INSERT INTO $events (id, user_id) SELECT gen_ulid(to_timestamp(1.6e9 + 60 * n)), id FROM $users, generate_series(1, 20000) n;
		ANALYZE", $database);
	my $offset = -s $node->logfile;
	my $printed = run_in_project($command);
	my @plans = grep { /Query Text: SELECT.*(WHERE|ORDER BY).*created_at/si } split /LOG: /, slurp_file($node->logfile, $offset);

	is(uc $printed, uc sql($node, "SELECT ulid_epoch_ms(max(id)) FROM $events; SELECT id FROM $events ORDER BY id DESC LIMIT 20;
			SELECT id || ' ' || user_id FROM $events ORDER BY id DESC LIMIT 1", $database) . "\n",
		"$database: created_at, the latest 20, the range and the relation");
	is(scalar(grep { /Scan Backward using \S*(pkey|PK_)|Index Cond: \(+\S*id >= / && !/Seq Scan on $events/ } @plans),
		$queries, "$database: they use the key") or diag @plans;
	is( sql($node, "SELECT count(*) FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
			WHERE contype IN ('p', 'f') AND atttypid IN ('ulid'::regtype, 'ulid_lower'::regtype)", $database),
		3, "$database: two keys and a foreign key are ulids");
	return;
}

my ($models, $use) = examples('docs/clients.md', 'python', 'Django');
start_project(
	'django',
	'shop/models.py' => $models,
	'settings.py' => "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'django'}}\n",
	'shop/__init__.py' => '',
	'use.py' => "import django\ndjango.setup()\nfrom shop.models import *\n$since$use$report");
my $django = "export DJANGO_SETTINGS_MODULE=settings; $python";
run_in_project("$django -m django makemigrations shop; $django -m django migrate");
like(run_in_project("$django -m django makemigrations --check"), qr/No changes detected/, 'django: the second diff is empty');
check_use("$django use.py", 3, 'shop_');
check_left_alone('a faked migration leaves rows alone', "$django -m django migrate --fake shop zero; $django -m django migrate --fake", 'shop_');

($models, $use) = examples('docs/clients.md', 'python', 'SQLAlchemy');
start_project(
	'sqlalchemy',
	'models.py' => $models,
	'use.py' => "from sqlalchemy import *\nfrom sqlalchemy.orm import Session\nfrom models import *\n"
	  . "session = Session(create_engine('postgresql+psycopg://'))\n$since$use$report");
run_in_project(<<"END");
	$python -m alembic init migrations
	sed -i 's|^sqlalchemy.url.*|sqlalchemy.url = postgresql+psycopg://|' alembic.ini
	sed -i 's/^target_metadata = None/import models; target_metadata = models.Base.metadata/' migrations/env.py
	sed -i 's/^import sqlalchemy as sa/&\\nimport models/' migrations/script.py.mako
	$python -m alembic revision --autogenerate
	$python -m alembic upgrade head
END
my $diff = run_in_project("$python -m alembic check");
like($diff, qr/No new upgrade operations/, 'sqlalchemy: the second diff is empty');
unlike($diff, qr/Did not recognize/, 'sqlalchemy: the type is recognised');
check_use("$python use.py", 2);
check_left_alone('another migration leaves rows alone', "$python -m alembic revision --autogenerate; $python -m alembic upgrade head");

my %module = ('package.json' => '{"type": "module"}');
$since = 'const since = new Date(Date.now() - 3600_000);';
$report = 'console.log(+event.created_at); for (const e of latest) console.log(e.id); for (const e of recent) console.log(e.id, e.user.id);';

($models, $use) = examples('docs/clients.md', 'js', 'TypeORM');
start_project(
	'typeorm', %module,
	'source.js' => $models,
	'use.js' => "import { MoreThanOrEqual } from 'typeorm'; import { source, User, Event } from './source.js';
		await source.initialize(); $since $use
		$report
		await source.destroy();");
my $typeorm = 'node node_modules/typeorm/cli.js -d source.js';
check_old_tables("$typeorm schema:sync");
check_use('node use.js', 2);
check_left_alone('and converted ones', "$typeorm schema:sync");

(my $config, $models, $use) = examples('docs/clients.md', 'js', 'Drizzle');
start_project(
	'drizzle', %module,
	'schema.js' => $models,
	'drizzle.config.js' => $config,
	'other-tables.js' => "import { integer, pgTable } from 'drizzle-orm/pg-core'; export const other = pgTable('other', { n: integer() });",
	'use.js' => "import { desc, eq, gte } from 'drizzle-orm'; import { drizzle } from 'drizzle-orm/node-postgres';
		import { users, events } from './schema.js';
		const db = drizzle(process.env.DATABASE_URL); $since $use
		console.log(+event.createdAt);
		for (const row of latest) console.log(row.id);
		for (const row of recent) console.log(row.events.id, row.users.id);
		await db.\$client.end();");
my $push = 'node node_modules/drizzle-kit/bin.cjs push';
check_old_tables($push);
check_use('node use.js', 2);
check_left_alone('and converted ones', $push);
like(run_in_project($push), qr/No changes detected/, 'drizzle: the other tables are in place');

start_project(
	'prisma', %module,
	'schema.prisma' => qq{generator client {\nprovider = "prisma-client-js"\noutput = "client"\n}\ndatasource db {\nprovider = "postgresql"\n}\n}
	  . (examples('docs/clients.md', 'prisma', 'Prisma'))[0],
	'use.js' => "import { PrismaPg } from '\@prisma/adapter-pg'; import { PrismaClient } from './client/index.js';
		const prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString: process.env.DATABASE_URL }) });
		const input = '01htqw311n1kr5g0y75m3ef00h'; $since" . (examples('docs/clients.md', 'js', 'Prisma'))[0] . "$report
		if (id !== input.toUpperCase()) throw new Error(id);
		await prisma.\$disconnect();");
sql($node, $tables, $database);

# Making the client needs no engine, but the command would download one and report its use.
run_in_project('CHECKPOINT_DISABLE=1 PRISMA_SCHEMA_ENGINE_BINARY=/bin/false node node_modules/prisma/build/index.js generate');
check_use('node use.js', 2);

(my $type, $models, $use) = examples('docs/clients.md', 'ruby', 'Rails');
my $connect = "require 'active_record'\n$type\nActiveRecord::Base.establish_connection(ENV['DATABASE_URL'])\n";
start_project(
	'rails',
	'migrate.rb' => "${connect}ActiveRecord::Schema.define do\n${models}end",
	'fixtures/users.yml' => "ada: {}\n",
	'fixtures/events.yml' => "login:\n  user: ada\n",
	'fixtures.rb' => $connect . $use =~ s/\n\nevent = .*//sr . "
		ActiveRecord::FixtureSet.create_fixtures('fixtures', %w[users events], users: User, events: Event)
		puts Event.joins(:user).count",
	'use.rb' => "${connect}since = Time.now - 3600\n$use
		puts (event.created_at.to_r * 1000).round, latest.map(&:id), recent.map { |e| e.id + ' ' + e.user.id }");
run_in_project('/usr/bin/ruby migrate.rb');
check_use('/usr/bin/ruby use.rb', 2);
is(run_in_project('/usr/bin/ruby fixtures.rb'), "1\n", 'rails: fixtures load, and refer to each other');

($models, $use) = examples('docs/clients.md', 'php', 'Laravel');
$connect = <<'END';
<?php
require 'Illuminate/Database/autoload.php';
use Illuminate\Database\{Capsule\Manager, Eloquent\Model, Query\Expression, Schema\Blueprint, Schema\Grammars\Grammar};
$db = new Manager;
$db->addConnection(['driver' => 'pgsql', 'database' => getenv('PGDATABASE'), 'username' => getenv('PGUSER'), 'password' => '']);
$db->bootEloquent();
$schema = $db->getConnection()->getSchemaBuilder();
$since = new DateTime('-1 hour', new DateTimeZone('UTC'));
END
start_project(
	'eloquent',
	'migrate.php' => $connect . $models,
	'lower.php' => $connect . <<'END',
class Tag extends Model { public $incrementing = false, $timestamps = false; protected $keyType = 'string', $guarded = []; }
class Post extends Tag { function tags() { return $this->belongsToMany(Tag::class)->withPivot('note'); } }
$post = Post::create(['id' => '01htqw311n1kr5g0y75m3ef00j']);
$post->tags()->attach('01htqw311n1kr5g0y75m3ef00h', ['note' => 'kept']);
$post->tags()->sync(['01htqw311n1kr5g0y75m3ef00h']);
echo (int) $post->is(Post::first()), ' ', $post->load('tags')->tags[0]->pivot->note;
END
	'use.php' => $connect . $use . 'echo $event->created_at->format("Uv"), "\n";
		foreach ($latest as $e) echo $e->id, "\n";
		foreach ($recent as $e) echo $e->id, " ", $e->user->id, "\n";');
run_in_project('/usr/bin/php migrate.php');
check_use('/usr/bin/php use.php', 3);
sql($node, q{
	CREATE TABLE tags (id char(26) PRIMARY KEY); CREATE TABLE posts (id char(26) PRIMARY KEY);
	CREATE TABLE post_tag (post_id char(26) REFERENCES posts, tag_id char(26) REFERENCES tags, note text);
	INSERT INTO tags VALUES ('01htqw311n1kr5g0y75m3ef00h');
	SELECT ulid_migration_sql('{public.tags.id, public.posts.id}', 'ulid_lower') \gexec}, $database);
is(run_in_project('/usr/bin/php lower.php'), '1 kept', 'eloquent: with lower-case ids, is(), sync() and eager loading need no change');

done_testing();
