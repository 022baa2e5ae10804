#!/usr/bin/env bash
# A PostToolUse hook: after an Edit or Write, it runs the project's checker on
# that file and hands any findings to the model. It needs jq. To use it, copy it
# to ~/.hx/hooks/ and add to ~/.hx/settings.json:
#
#   "hooks": {"PostToolUse": [{"matcher": "Edit|Write",
#     "hooks": [{"type": "command", "command": "~/.hx/hooks/check.sh", "timeout": 120}]}]}
#
# Hooks run outside the sandbox, and this one runs code from the project: its
# own tsc or ruff, and Cargo's build scripts. Use it on projects that you trust.
set -u

if ! command -v jq >/dev/null; then
	echo '{"systemMessage": "check.sh needs jq, which is not installed."}'
	exit 0
fi

file=$(jq -r '.tool_input.file_path // empty')
[ -f "$file" ] && cd "$(dirname "$file")" || exit 0
file=$PWD/$(basename "$file")

# nearest prints the first path with that name in this directory or above it.
nearest() {
	local dir=$PWD
	until [ -e "$dir/$1" ]; do
		[ -n "$dir" ] || return 1
		dir=${dir%/*}
	done
	echo "$dir/$1"
}

# A checker that is not installed has nothing to say.
case $file in
*.go)
	go=$(command -v go) || exit 0
	if nearest go.mod >/dev/null; then check=("$go" vet .); else check=("$go" vet ./*.go); fi
	;;
*.py | *.pyi)
	ruff=$(nearest .venv/bin/ruff || command -v ruff) || exit 0
	check=("$ruff" check --quiet --no-fix --output-format concise "$file")
	;;
*.ts | *.tsx | *.mts | *.cts)
	tsc=$(nearest node_modules/.bin/tsc || command -v tsc) || exit 0
	check=("$tsc" --noEmit --pretty false "$file")
	if project=$(nearest tsconfig.json); then check=("$tsc" --noEmit --pretty false --project "$project"); fi
	;;
*.rs)
	cargo=$(command -v cargo) && nearest Cargo.toml >/dev/null || exit 0
	check=("$cargo" check --quiet --message-format short)
	;;
*) exit 0 ;;
esac

if ! findings=$("${check[@]}" 2>&1); then
	printf '%s, run in %s, reports:\n%s' "${check[0]##*/}" "$PWD" "$findings" | head -n 60 |
		jq -Rs '{hookSpecificOutput: {hookEventName: "PostToolUse", additionalContext: .}}'
fi
exit 0
