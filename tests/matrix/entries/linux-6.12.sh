# shellcheck shell=bash
# Debian 12's newer kernel, with Landlock ABI 6.

outside() { boot 6.12; }

inside() { stock_debian nested-sockets; }
