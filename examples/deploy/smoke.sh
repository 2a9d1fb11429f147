#!/bin/sh
set -eu
echo "Release $RELEASE is on $(uname -n)."
