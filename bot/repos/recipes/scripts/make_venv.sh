# shellcheck shell=bash
# Like the ready virtual environment, this one has pytest, unless no package can be downloaded.
bin=$1 venv=$2 stamp=$3
"$bin/python3" -m venv --clear "$venv" || exit
"$venv/bin/pip" install --quiet --retries 0 pytest
touch "$stamp"
