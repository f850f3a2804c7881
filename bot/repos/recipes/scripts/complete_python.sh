# shellcheck shell=bash
# Installs what a project's packages take for granted, and had when it was written. The arguments are the folders whose
# client makes a .venv.
is_imported() {
    grep -rqE --include='*.py' --exclude-dir={pip,setuptools,tests,_vendor} "^(import|from) $1\\b" "$site" ||
        git grep -qE "^(import|from) $1\\b" -- '*.py'
}

add() {
    if [[ -x $venv/bin/pip ]]; then
        "$venv/bin/pip" install --quiet "$1"
    else
        ~/.venv/bin/pip --python "$venv/bin/python" install --quiet "$1"
    fi
}

for venv in "${VIRTUAL_ENV:-$HOME/.venv}" "${@/%//.venv}"; do
    for site in "$venv"/lib/python3*/site-packages; do
        [[ -d $site ]] || continue
        # New environments have no setuptools. Its later releases warn, which fails strict tests, or lack the module.
        [[ -d $site/pkg_resources ]] || ! is_imported pkg_resources || add 'setuptools<67.3'
        # From 2.1, SQLAlchemy takes postgresql:// to mean psycopg.
        if [[ -d $site/psycopg2 && ! -d $site/psycopg ]] &&
            compgen -G "$site/[Ss][Qq][Ll][Aa]lchemy-2.[1-9]*.dist-info" >/dev/null; then
            add 'psycopg[binary]'
        fi
    done
done
