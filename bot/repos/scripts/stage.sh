# shellcheck shell=bash disable=SC2154
# For push.sh, and those that change branch: stages what the thread meant to commit, and names the rest. `written` holds the file tools' paths.
declare -A is_written=() is_generated=()
declare -A deleted=() # the blob that each had
written_here=() unstaged_modules=()

# Prints its arguments as a list of bounded length.
names() {
    local text='' count=0
    while (($# > 0 && count++ < 20 && ${#text} < 700)); do
        text+="${text:+, }\`${1:0:300}\`"
        shift
    done
    (($# == 0)) || text+=" and $# more"
    printf %s "$text"
}

# Fills written_here, position by position, with paths from the checkout's root. One that lies outside stays absolute.
resolve_written() {
    local path
    ((${#written[@]} > 0)) || return 0
    mapfile -d '' written_here < <(realpath -mz --relative-base=. -- "${written[@]}")
    for path in "${written_here[@]}"; do
        [[ $path == /* ]] || is_written["$path"]=yes
    done
}

# What a step changed, and nobody has changed or staged since.
find_generated() {
    local path
    local -A recorded=() now=()
    load_states recorded "$generated_record"
    ((${#recorded[@]} > 0)) || return 0
    read_changes now
    for path in "${!now[@]}"; do
        [[ ${recorded["$path"]:-} != open ]] || recorded["$path"]=${now["$path"]}
        [[ ${is_written["$path"]:-} || ${now["$path"]} != "${recorded["$path"]:-}" ]] || is_generated["$path"]=yes
    done
}

# Names the uncommitted changes that are the thread's own, which a lock file that set-up rewrote is not. Comes after
# find_generated, and passes its arguments to `git status`.
name_uncommitted() {
    local entry own=()
    while IFS= read -r -d '' entry; do
        [[ ${entry:0:1} == ' ' && ${is_generated["${entry:3}"]:-} ]] || own+=("${entry:3}")
    done < <(git status -z --no-renames "$@")
    names "${own[@]}"
}

# A submodule that differs from the index has usually just not followed a pull.
find_unstaged_modules() {
    local fields path
    [[ -f .gitmodules ]] || return 0
    while read -r -d '' -a fields && IFS= read -r -d '' path; do
        [[ ${fields[0]} != :160000 || ${fields[1]} != 160000 ]] || unstaged_modules+=("$path")
    done < <(git diff -z --raw --no-renames --ignore-submodules=dirty)
}

stage_tracked() {
    local fields path kept=("${!is_generated[@]}" "${unstaged_modules[@]}")
    if ((${#kept[@]} == 0)); then
        git add -u
    else
        printf ':(exclude,literal)%s\0' "${kept[@]}" | git add -u --pathspec-from-file=- --pathspec-file-nul
    fi
    while read -r -d '' -a fields && IFS= read -r -d '' path; do
        deleted["$path"]=${fields[2]}
    done < <(git diff -z --cached --raw --no-abbrev --no-renames --diff-filter=D)
}

add_files() {
    local problem
    (($# > 0)) || return 0
    # git passes over a path that it cannot hold, such as .GIT/config, and succeeds.
    if ! problem=$(printf '%s\0' "$@" | git update-index -z --add --replace --remove --stdin 2>&1) ||
        [[ $problem == *"Ignoring path"* ]]; then
        refuse invalid "git cannot add a new file: $(tail -n 5 <<<"$problem")" "Remove or ignore it, then push again."
    fi
}

list_others() {
    git --literal-pathspecs ls-files -z --others --exclude-standard "$@"
}

# Not one that was taken out with `git rm --cached`.
stage_written() {
    local path files=() ignored=()
    ((${#is_written[@]} > 0)) || return 0
    while IFS= read -r -d '' path; do
        [[ ! ${is_written["$path"]:-} || ${deleted["$path"]:-} ]] || files+=("$path")
    done < <(list_others -- "${!is_written[@]}")
    add_files "${files[@]}"
    mapfile -d '' ignored < <(list_others --ignored -- "${!is_written[@]}")
    ((${#ignored[@]} == 0)) ||
        say "Left out, because git ignores them: $(names "${ignored[@]}"). To add one, run \`git add -f PATH\` and push again."
}

# A new file with exactly the content of a deleted one is that file under another name, and discloses nothing new. An
# empty one must also have kept its own name.
stage_renamed() {
    local size path key position files=() candidates=() ids=()
    local -A sizes=() origins=()
    ((${#deleted[@]} > 0)) || return 0
    for path in "${!deleted[@]}"; do
        origins["${deleted["$path"]}"]=yes origins["${deleted["$path"]}/${path##*/}"]=yes
    done
    while read -r size; do
        sizes["$size"]=yes
    done < <(printf '%s\n' "${deleted[@]}" | git cat-file --batch-check='%(objectsize)')
    while IFS= read -r -d '' key; do
        size=${key%% *} path=${key#* }
        [[ ! ${sizes["$size"]:-} || ! -f $path || -L $path || ${deleted["$path"]:-} ]] || candidates+=("$path")
    done < <(list_others "${installed_folders[@]}" | xargs -0r stat --printf '%s %n\0' -- 2>/dev/null)
    ((${#candidates[@]} > 0)) || return 0
    mapfile -t ids < <(printf '%s\0' "${candidates[@]}" | xargs -0 git hash-object --)
    for position in "${!ids[@]}"; do
        path=${candidates[position]} key=${ids[position]}
        [[ -s $path ]] || key+=/${path##*/}
        [[ ! ${origins["$key"]:-} ]] || files+=("$path")
    done
    add_files "${files[@]}"
}

stage() {
    find_unstaged_modules
    stage_tracked
    stage_written
    stage_renamed
}

# A folder with more than a few files is summed up.
name_new_files() {
    local entry path entries inside shown=() looked=0
    mapfile -d '' entries < <(list_others --directory --no-empty-directory)
    for entry in "${entries[@]}"; do
        inside=("$entry")
        [[ $entry != */ ]] || ((looked++ >= 20)) || mapfile -d '' inside < <(list_others -- "$entry")
        ((${#inside[@]} <= 3)) || inside=("$entry (${#inside[@]} files)")
        for path in "${inside[@]}"; do
            if [[ $path == */ && -e $path.git ]]; then
                say "Left out \`$path\`, which is a git repository of its own. To include its files, delete" \
                    "\`$path.git\` and \`git add\` them."
            else
                shown+=("$path")
            fi
        done
    done
    ((${#shown[@]} > 0)) || return 0
    say "Left out, as new files that no file tool made: $(names "${shown[@]}"). To add one, run \`git add PATH\` and" \
        "push again."
    ((${#deleted[@]} == 0)) || say "If one of them is a deleted file under a new name, the branch lacks it until then."
}

# Whether the branch changes a manifest in or below the folder of the lock file $1.
manifest_has_changed() {
    local folder=
    [[ $1 != */* ]] || folder=${1%/*}/
    [[ ${1##*/} == @(*[.-]lock|*[.-]lock.*|*.lockb|*.lockfile|npm-shrinkwrap.json|go.sum) ]] &&
        [[ $(git diff --name-only "refs/remotes/origin/$base...HEAD" -- \
            ":(glob)$folder**/"{{package,composer,deno}.json,{pyproject,Cargo}.toml,{Gem,Pip}file,go.mod,'*.gradle*'} 2>/dev/null) ]]
}

name_left_out() {
    local path stale=()
    ((${#is_generated[@]} == 0)) ||
        say "Left out, because set-up, the check or the dev server changed them: $(names "${!is_generated[@]}")." \
            "To add one, run \`git add PATH\` and push again."
    for path in "${!is_generated[@]}"; do
        ! manifest_has_changed "$path" || stale+=("$path")
    done
    ((${#stale[@]} == 0)) || say "This branch changes a manifest, so its lock file is probably out of date until you" \
        "add $(names "${stale[@]}")."
    ((${#unstaged_modules[@]} == 0)) ||
        say "Left out, as submodules that are not at the commit that the branch records: $(names "${unstaged_modules[@]}")." \
            "\`git submodule update\` takes them there. To move one on purpose, run \`git add PATH\` and push again."
    name_new_files
}

# Tells the service which of the written files git now tracks, by position.
report_committed() {
    local path position positions=
    local -A tracked=()
    ((${#is_written[@]} > 0)) || return 0
    while IFS= read -r -d '' path; do
        tracked["$path"]=yes
    done < <(git --literal-pathspecs ls-files -z -- "${!is_written[@]}")
    for position in "${!written_here[@]}"; do
        path=${written_here[position]}
        [[ ! ${tracked["$path"]:-}${deleted["$path"]:-} ]] || positions+=" $position"
    done
    echo "::committed$positions"
}
