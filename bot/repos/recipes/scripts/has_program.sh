# shellcheck shell=bash
command -v "$1"
