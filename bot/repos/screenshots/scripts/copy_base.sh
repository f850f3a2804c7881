# shellcheck shell=bash
# Run in a checkout. Makes the folder $2 a copy of the commit where the work left the branch $1, able to run without a
# set-up of its own. Prints that commit, and after it "dependencies" if the work has changed them.
set -euo pipefail
copy=$2
commit=$(git merge-base HEAD "refs/remotes/origin/$1" 2>/dev/null || git merge-base HEAD "$1")
rm -rf "$copy"
mkdir -p "$copy"
# Through an index of its own, so that the repository's filters and attributes apply and nothing in it changes.
index=$copy.index
GIT_INDEX_FILE=$index git read-tree "$commit"
GIT_INDEX_FILE=$index git checkout-index --all --prefix="$copy/" 2>/dev/null
rm "$index"

git ls-files -z --others --ignored --exclude-standard --directory | while IFS= read -r -d '' path; do
    path=${path%/}
    case /$path in
    # These were made from the changed sources.
    */dist | */build | */out | */target | */.next | */.nuxt | */.svelte-kit | */.parcel-cache | */__pycache__) ;;
    */node_modules | */.venv | */venv)
        cp -al --parents -- "$path" "$copy"
        rm -rf "${copy:?}/$path"/{.vite,.cache}
        ;;
    *) cp -an --reflink=auto --parents -- "$path" "$copy" 2>/dev/null || true ;;
    esac
done

git rev-parse --short "$commit"
git diff --quiet "$commit" -- '*.lock' '*-lock.json' '*-lock.yaml' '*requirements*.txt' || echo dependencies
