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

report() {
	echo "$passed passed, $failed failed"
	[ "$failed" = 0 ] && [ "$passed" -gt 0 ]
}
