#!/bin/sh
# Installs or upgrades warlog-mcp-proxy on Linux or macOS. Needs no root, and changes no shell profile.
set -eu
# An install by root is for every user.
umask 022

NAME=warlog-mcp-proxy
USAGE="Usage: install.sh SOURCE [--prefix DIR]

  SOURCE        The folder or https address that holds SHA256SUMS and this machine's archive
  --prefix DIR  Install under DIR/bin and DIR/share (default ~/.local)"

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

misuse() {
  fail "$1
$USAGE" 2
}

find_target() {
  case $(uname -m) in
    x86_64 | amd64) arch=x64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no build for the processor $(uname -m)" ;;
  esac
  case $(uname -s) in
    Linux)
      target=linux-$arch
      # A glibc host may have musl installed too, so ask what its own programs use.
      if ldd /bin/sh 2>&1 | grep -q musl; then target=$target-musl; fi
      ;;
    Darwin)
      # A shell under Rosetta says x86_64.
      if [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then arch=arm64; fi
      target=darwin-$arch
      ;;
    *) fail "there is no build for $(uname -s); on Windows, use install.ps1" ;;
  esac
}

check_source() {
  case $source in
    *://*@*) fail "the address holds credentials; download the files, and give their folder" ;;
    https://*) protocols='=https' ;;
    http://127.0.0.1:* | http://127.0.0.1/* | http://localhost:* | http://localhost/*) protocols='=http,https' ;;
    *://*) fail "only https keeps the sums from being changed on the way; download the files, and give their folder" ;;
    *)
      [ -d "$source" ] || fail "$source is not a folder; give the one that holds SHA256SUMS and the archive"
      protocols=
      ;;
  esac
}

# Copies one file of the release to the work folder, so that what is checked is what is unpacked.
fetch() {
  if [ -z "$protocols" ]; then
    [ -f "$source/$1" ] || fail "$source has no $1"
    cat <"$source/$1" >"$work/$1"
  elif command -v curl >/dev/null; then
    curl -fsSL --globoff --proto "$protocols" --retry 2 -o "$work/$1" "$source/$1" || fail "cannot download $source/$1"
  elif command -v wget >/dev/null; then
    wget -q -O "$work/$1" "$source/$1" || fail "cannot download $source/$1"
  else
    fail "a download needs curl or wget"
  fi
}

sum_of() {
  if command -v sha256sum >/dev/null; then
    sha256sum <"$1"
  elif command -v shasum >/dev/null; then
    shasum -a 256 <"$1"
  else
    fail "checking the archive needs sha256sum or shasum"
  fi
}

fetch_archive() {
  fetch SHA256SUMS
  # A copy that passed through Windows may have CRs, a byte order mark, UTF-16's zeros, capitals or a "*".
  listed=$(LC_ALL=C tr -cd '\n -~' <"$work/SHA256SUMS" |
    sed -n "s/^\([0-9a-fA-F]\{64\}\) [ *]\($NAME-[0-9][0-9A-Za-z.+-]*-$target\.tar\.gz\) *\$/\1 \2/p" | sort -u)
  [ -n "$listed" ] || fail "SHA256SUMS lists no archive for $target"
  [ "$(echo "$listed" | wc -l)" -eq 1 ] || fail "SHA256SUMS lists more than one archive for $target"
  archive=${listed#* }
  expected=$(echo "${listed% *}" | tr A-F a-f)
  fetch "$archive"
  actual=$(sum_of "$work/$archive")
  [ "${actual%% *}" = "$expected" ] || fail "$archive does not match its sum in SHA256SUMS; nothing was installed"
}

# The new binary is tried where it will live, then renamed over the old one, which running proxies keep using.
install_binary() {
  mkdir -p "$prefix/bin" || fail "cannot write to $prefix; choose another --prefix"
  [ ! -d "$prefix/bin/$NAME" ] || fail "$prefix/bin/$NAME is a folder"
  staged=$(mktemp "$prefix/bin/.$NAME.XXXXXX") || fail "cannot write to $prefix/bin; choose another --prefix"
  cp "$unpacked/$NAME" "$staged"
  chmod 755 "$staged"
  if ! version=$("$staged" --version); then
    case $target in *-musl) echo "install.sh: it needs libstdc++ (on Alpine: apk add libstdc++)" >&2 ;; esac
    fail "the binary for $target does not run here; nothing was installed"
  fi
  mv -f "$staged" "$prefix/bin/$NAME"
}

install_completion() {
  mkdir -p "$prefix/share/$2"
  cp "$prefix/share/$NAME/completions/$1" "$prefix/share/$2/$3"
}

install_shared() {
  shared=$prefix/share/$NAME
  mkdir -p "$shared"
  for item in "$unpacked"/*; do
    [ "${item##*/}" != "$NAME" ] || continue
    rm -rf "${shared:?}/${item##*/}"
    cp -R "$item" "$shared/"
  done
  install_completion "$NAME.bash" bash-completion/completions "$NAME"
  install_completion "_$NAME" zsh/site-functions "_$NAME"
  install_completion "$NAME.fish" fish/vendor_completions.d "$NAME.fish"
}

# Nothing runs before the last line, so a download of this script that is cut short does nothing.
main() {
  source=
  prefix=${HOME:+$HOME/.local}
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) echo "$USAGE" && return ;;
      --prefix) prefix=${2:-} && [ $# -gt 1 ] && shift ;;
      --prefix=*) prefix=${1#*=} ;;
      -*) misuse "unknown flag $1" ;;
      *) if [ -z "$source" ]; then source=${1%/}; else misuse "give one source"; fi ;;
    esac
    shift
  done
  [ -n "$source" ] || misuse "give a source"
  [ -n "$prefix" ] || misuse "--prefix needs a folder"
  case $prefix in /*) prefix=${prefix%/} ;; *) prefix=$PWD/${prefix%/} ;; esac
  check_source
  find_target

  staged=
  work=$(mktemp -d)
  trap 'rm -rf "$work" ${staged:+"$staged"}' EXIT
  trap 'exit 1' HUP INT TERM
  fetch_archive
  tar -xzf "$work/$archive" -C "$work"
  unpacked=$work/${archive%.tar.gz}
  install_binary
  install_shared

  printf 'Installed %s as %s\nThe manual and example mappings are in %s\n' "$version" "$prefix/bin/$NAME" "$shared"
  case :${PATH:-}: in *:"$prefix/bin":*) ;; *) printf 'Add %s to your PATH.\n' "$prefix/bin" ;; esac
}

main "$@"
