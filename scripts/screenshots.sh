#!/usr/bin/env bash
# Usage: screenshots.sh ZIP FOLDER [THEME]
# Follows docs/tutorial.md in the QGIS desktop, with a clean profile, and saves its pictures.
set -euo pipefail
profiles=$(mktemp -d)
trap 'rm -rf "$profiles"' EXIT
mkdir -p "$profiles/profiles/default/QGIS" "$2"
printf '[UI]\nUITheme=%s\n' "${3:-default}" > "$profiles/profiles/default/QGIS/QGIS3.ini"
PLUGIN_ZIP=$(realpath "$1") IMAGES=$(realpath "$2") PYTHONPATH=${PYTHONPATH#*.build}:$PWD/tests \
  timeout 900 qgis --nologo --noversioncheck --profiles-path "$profiles" --code scripts/screenshots.py
