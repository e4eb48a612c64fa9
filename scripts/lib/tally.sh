# shellcheck shell=bash
# Run named checks, and count them.

passed=0
failed=0

# check NAME COMMAND...: shows the output only of one that fails.
check() {
	local output

	if output=$("${@:2}" 2>&1); then
		passed=$((passed + 1))
		echo "ok      $1"
	else
		failed=$((failed + 1))
		printf '%s\nFAILED  %s\n' "$output" "$1"
	fi
}

# skip NAME REASON: in CI, everything must run.
skip() {
	if [ -n "${CI-}" ]; then
		check "$1: $2" false
	else
		echo "skipped $1: $2"
	fi
}

report() {
	echo "$passed passed, $failed failed"
	[ "$failed" = 0 ]
}
