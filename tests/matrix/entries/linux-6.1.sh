# shellcheck shell=bash
# Debian 12's own kernel, with Landlock ABI 2.

outside() { boot 6.1; }

inside() { stock_debian nested-sockets abstract-sockets; }
