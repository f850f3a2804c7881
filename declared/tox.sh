# shellcheck shell=bash
# Of the environments that tox would run, takes the last for this Python, and those that lint or check types.
if [[ -z ${TOXENV:-} ]] && listed=$(tox -l 2>/dev/null); then
    minor=$(python -c 'import sys; print(sys.version_info[1])')
    tests=$(grep -E "(^|-)(py3?|(py)?3\.?$minor)(-|\$)" <<<"$listed" | tail -n 1) || true
    others=$(grep -E '^(lint\w*|flake8|ruff|style|mypy|typ(es?|ing|echeck))$' <<<"$listed" | sed 's/^/,/' | tr -d '\n') || true
    ! grep -qE '(^|-)(py(py)?[0-9]|[23]\.[0-9])' <<<"$listed" || export TOXENV=${tests:-py}$others
fi
