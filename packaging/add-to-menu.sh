#!/bin/sh
# Puts the Branchline in this folder into the applications menu, and its command into ~/.local/bin.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
share=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$HOME/.local/bin" "$share/applications" "$share/icons/hicolor/scalable/apps"
ln -sf "$here/branchline" "$HOME/.local/bin/branchline"
cp "$here/branchline.svg" "$share/icons/hicolor/scalable/apps/"
sed "s|^Exec=.*|Exec=\"$HOME/.local/bin/branchline\"|" "$here/branchline.desktop" >"$share/applications/branchline.desktop"
