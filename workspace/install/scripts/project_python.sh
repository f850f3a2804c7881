#!/bin/bash
# Stands in for python, pip and pytest in a repository whose projects have environments of their own, as uv's and
# Poetry's do. It runs the program of the nearest .venv, here or above, and else the next on PATH.
name=${0##*/}
PATH=${PATH//"${0%/*}:"/}
folder=$PWD
while [[ $folder == /workspace/* && ! -x $folder/.venv/bin/python ]]; do
    folder=${folder%/*}
done
[[ $folder != /workspace/* ]] || PATH=$folder/.venv/bin:$PATH

hash python "$name" || exit 127
python=${BASH_CMDS[python]} program=${BASH_CMDS[$name]}
# uv leaves pip out of an environment. Another's pip must install into this one, not its own.
[[ $name != pip* || ${program%/*} == "${python%/*}" ]] || export PIP_PYTHON=$python
exec "$program" "$@"
