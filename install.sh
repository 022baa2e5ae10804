#!/bin/sh
# Installs hx, or upgrades it. hx upgrade runs this same script.
set -eu

usage() {
  cat <<'END'
usage: install.sh [--dir DIR] [--name NAME] [SOURCE]

SOURCE is one of:
  a release: a directory or URL that holds checksums.txt and the archives
  a git URL or a checkout, to build with Go
It defaults to the checkout that holds this script, then to the last one used.

  --dir DIR    where to put the program (default ~/.local/bin)
  --name NAME  what to call it (default hx)
END
}

say() { printf '%s\n' "$*" >&2; }
fail() {
  say "install: $*"
  exit 1
}
need() { command -v "$1" >/dev/null 2>&1 || fail "$1 is needed to $2: install it, and try again"; }

# is_ours PROGRAM tells this hx from the Helix editor and from the Python hx.
is_ours() { "$1" --version </dev/null 2>/dev/null | grep -Eq '^hx [0-9].*[( ]go[0-9]'; }

advice() {
  if "$1" --version </dev/null 2>/dev/null | grep -qi helix; then
    say "That is the Helix editor. To keep both, install under another name, as with --name hxa."
  else
    say "If that is the Python hx, remove it with: uv tool uninstall hx-cli"
    say "Its settings and sessions carry over. To keep both, install under another name, as with --name hxa."
  fi
}

# fetch FILE copies a file of the release into the work directory.
fetch() {
  case $source in
    http://* | https://*) curl --fail --location --show-error "$2" --output "$work/$1" -- "$source/$1" ;;
    *) cp -- "$source/$1" "$work/$1" ;;
  esac
}

from_release() {
  os=$(uname -s | tr '[:upper:]' '[:lower:]')
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  line=$(grep -E "^[0-9a-f]{64} [ *]hx_[0-9A-Za-z.+-]+_${os}_$arch\.tar\.gz\$" "$work/checksums.txt" | tail -n 1)
  [ -n "$line" ] || fail "the release has no archive for $os/$arch: build from a checkout instead"
  archive=hx_${line#*hx_}

  say "Fetching $archive"
  fetch "$archive" --progress-bar || fail "cannot fetch $source/$archive; nothing was changed"
  if command -v sha256sum >/dev/null 2>&1; then sum=$(sha256sum <"$work/$archive"); else sum=$(shasum -a 256 <"$work/$archive"); fi
  [ "${sum%% *}" = "${line%% *}" ] || fail "$archive does not match its checksum, so nothing was changed: try again"
  tar -xzf "$work/$archive" -C "$work" hx
}

# build CHECKOUT
build() {
  need go "build hx"
  say "Building hx, which takes a minute or two the first time"
  if [ "$(go env CGO_ENABLED)" != 1 ]; then say "There is no C compiler, so this build leaves out the Symbols tool."; fi
  vcs=false
  if git -C "$1" rev-parse HEAD >/dev/null 2>&1; then vcs=true; fi
  go build -C "$1" -buildvcs="$vcs" -ldflags='-s -w' -o "$work/hx" ./cmd/hx || fail "the build failed; nothing was changed"
}

from_git() {
  need git "clone $source"
  say "Cloning $source"
  git clone --quiet --depth 1 -- "$source" "$work/checkout" || fail "$source is neither a release nor a git repository"
  build "$work/checkout"
}

obtain() {
  case $source in
    *.git | *.git/ | git@* | git://* | ssh://* | file://*) from_git ;;
    http://* | https://*)
      need curl "download hx"
      if fetch checksums.txt --silent; then from_release; else from_git; fi
      ;;
    *)
      [ -d "$source" ] || fail "$source is not a directory or a URL"
      source=$(CDPATH='' cd -- "$source" && pwd)
      if [ -f "$source/checksums.txt" ]; then
        fetch checksums.txt --silent && from_release
      elif [ -d "$source/cmd/hx" ]; then
        build "$source"
      else
        fail "$source holds neither a release (checksums.txt) nor hx's source"
      fi
      ;;
  esac
}

# Everything runs from main, so that a download cut short runs nothing.
main() {
  dir=$HOME/.local/bin name=hx source=
  while [ $# -gt 0 ]; do
    case $1 in
      --dir | --name)
        [ $# -gt 1 ] || fail "$1 needs a value"
        if [ "$1" = --dir ]; then dir=$2; else name=$2; fi
        shift
        ;;
      -h | --help) usage && exit ;;
      -*) usage >&2 && exit 2 ;;
      *) source=${1%/} ;;
    esac
    shift
  done
  target=$dir/$name record=$dir/.$name.source

  if [ -z "$source" ] && [ -f "$0" ] && [ -d "$(dirname "$0")/cmd/hx" ]; then source=$(dirname "$0"); fi
  if [ -z "$source" ] && [ -f "$record" ]; then source=$(cat "$record"); fi
  [ -n "$source" ] || { usage >&2 && exit 2; }

  if { [ -e "$target" ] || [ -L "$target" ]; } && ! is_ours "$target"; then
    say "install: $target is another program, so nothing was changed."
    advice "$target"
    exit 1
  fi

  # It is beside the target, so that the last step is one atomic rename.
  mkdir -p "$dir"
  dir=$(CDPATH='' cd -- "$dir" && pwd)
  work=$(mktemp -d "$dir/.$name.XXXXXX") || fail "cannot write to $dir: choose another place with --dir"
  trap 'rm -rf "$work"' EXIT
  trap 'exit 130' INT TERM HUP

  obtain
  is_ours "$work/hx" || fail "the new program does not run on this machine; nothing was changed"
  chmod 755 "$work/hx"
  mv -f "$work/hx" "$target"
  printf '%s\n' "$source" >"$record"
  say "Installed $("$target" --version) as $target"

  found=$(command -v "$name" || true)
  if [ -z "$found" ]; then
    say "Add it to your PATH: export PATH=\"$dir:\$PATH\""
  elif ! is_ours "$found"; then
    say "Typing $name runs $found, which comes first on your PATH."
    advice "$found"
  fi
}

main "$@"
