# shellcheck shell=bash disable=SC2154 # sandbox.sh sets the folders
# Debian's server for another processor, unpacked in the sandbox and run by qemu.

# unpack_foreign ARCHITECTURE FOLDER: with a private apt state, so that the system is left alone.
unpack_foreign() {
	local state=$2.apt package
	local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$state"
		-o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o "Dir::Cache::archives=$state/archives"
		-o Debug::NoLocking=true)

	mkdir -p "$2" "$state"/{lists,archives}/partial
	touch "$state/status"
	"${apt[@]}" update
	"${apt[@]}" install --download-only --no-install-recommends "postgresql-$major" libpq-dev
	# Installing the headers would bring a compiler for that processor.
	(cd "$state/archives" && "${apt[@]}" download "postgresql-server-dev-$major")
	for package in "$state"/archives/*.deb; do
		dpkg-deb -x "$package" "$2"
	done
}

# emulated_install ARCHITECTURE PROCESSOR: Debian's name and the compiler's.  Sets bindir and builddir.
emulated_install() {
	local root=$sandbox/$1 major program

	major=$(packaged_major)
	install_packages qemu-user "gcc-$2-linux-gnu" "libc6-dev-$1-cross"
	unpack_foreign "$1" "$root" >/dev/null
	bindir=$root/usr/lib/postgresql/$major/bin
	builddir=$root/source

	# These start one another, which qemu does not follow by itself.
	for program in "$bindir"/{postgres,initdb,pg_ctl,pg_config,psql} "$bindir"/../lib/pgxs/src/test/regress/pg_regress; do
		mv "$program" "$program.$2"
		printf '#!/bin/sh\nexec qemu-%s -L "%s" -0 "%s" "%s" "$@"\n' "$2" "$root" "$program" "$program.$2" >"$program"
		chmod 755 "$program"
	done

	echo "Building for $("$bindir/pg_config" --version) on $2"
	copy_sources "$builddir" ""
	make -C "$builddir" -s -j4 install PG_CONFIG="$bindir/pg_config" CC="$2-linux-gnu-gcc" with_llvm=no
}
