# shellcheck shell=bash
# Commits with the message on standard input, merges what others have pushed to the branch, and pushes it.
branch=$1 base=$2 default=$3 last_pushed=$4 policy=$5 instead=$6
message=$(cat)

refuse_if_unfinished() {
    local folder
    folder=$(git rev-parse --git-dir)
    [[ ! -d $folder/rebase-merge && ! -d $folder/rebase-apply ]] ||
        refuse conflict "a rebase is in progress" "Finish it with \`git rebase --continue\`, or abort it."
    [[ -z $(git ls-files --unmerged) ]] ||
        refuse conflict "these files have unresolved conflicts: $(git diff --name-only --diff-filter=U)" \
            "Resolve them and mark each with \`git add\`, then push again."
}

# Work on any other branch moves to the thread's own, as long as that loses nothing.
choose_branch() {
    local current
    current=$(git symbolic-ref -q HEAD) || current=
    current=${current#refs/heads/}
    if [[ $current == thimble/* && $current != "$default" ]]; then
        branch=$current
    elif ! has_commit "refs/heads/$branch" || git merge-base --is-ancestor "refs/heads/$branch" HEAD ||
        [[ -z $(git rev-list -1 "refs/heads/$branch" --not --exclude="origin/$branch" --remotes) ]]; then
        git checkout -q -B "$branch"
    else
        refuse conflict "the checkout is on ${current:-a detached HEAD}, which lacks commits of $branch" \
            "Switch to $branch and merge or cherry-pick the work, then push again."
    fi
}

has_own_commits() {
    has_commit HEAD || return 1
    ! has_commit "refs/remotes/origin/$base" || [[ $(git rev-list -1 "refs/remotes/origin/$base..HEAD") ]]
}

# Like `git add -A`, which would add a nested repository as a link to a commit that exists nowhere else. The new files
# are named to git, so that the folders are walked only once.
stage() {
    local path paths problem files=()
    git add -u
    shopt -s lastpipe
    git ls-files -z --others --exclude-standard | mapfile -d '' paths
    for path in "${paths[@]}"; do
        if [[ $path == */ ]]; then
            say "Left out \`$path\`, which is a git repository of its own. To include its files, delete \`$path.git\`."
        else
            files+=("$path")
        fi
    done
    ((${#files[@]} > 0)) || return 0
    # git passes over a path that it cannot hold, such as .GIT/config, and succeeds.
    if ! problem=$(printf '%s\0' "${files[@]}" | git update-index -z --add --replace --remove --stdin 2>&1) ||
        [[ $problem == *"Ignoring path"* ]]; then
        refuse invalid "git cannot add a new file: $(tail -n 5 <<<"$problem")" "Remove or ignore it, then push again."
    fi
}

default_message() {
    local files
    mapfile -t files < <(git -c core.quotePath=false diff --cached --name-only)
    if ((${#files[@]} == 1)); then echo "Update ${files[0]}"; else echo "Update ${#files[@]} files"; fi
}

commit() {
    if [[ $policy == if-empty ]] && has_own_commits; then
        [[ -z $(git status --porcelain) ]] || say "The checkout has uncommitted changes, which are not included."
        return
    fi
    stage
    ! git diff --cached --quiet || has_commit MERGE_HEAD || return 0
    printf '%s\n' "${message:-$(default_message)}" |
        git interpret-trailers --no-divider --if-exists addIfDifferent --trailer "$(git config thimble.credit)" |
        git commit -q -F - ||
        refuse failed "git refused the commit:" "Fix what the repository's hook reports, then push again."
    say "Committed: $(git show --format= --shortstat HEAD | sed 's/^ //')."
}

merge_remote() {
    local conflicts
    if git merge -q --no-edit "refs/remotes/origin/$branch"; then
        say "Merged what someone else had pushed to the branch."
        return
    fi
    conflicts=$(git diff --name-only --diff-filter=U)
    git merge --abort 2>/dev/null || true
    refuse conflict "someone else has pushed to $branch, and their commits conflict with this thread's: $conflicts" \
        "Run \`git pull\`, resolve the conflicts, then push again. Nothing was lost."
}

clear_stale_locks
refuse_if_unfinished
choose_branch
if [[ $instead && $branch == "$1" ]]; then
    say "\`$branch\` is on the remote with no record of this thread's push, so the work goes on in a new branch."
    branch=$instead
    git checkout -q -b "$branch"
fi
commit
# Only what is needed, of perhaps thousands of refs. Patterns, since a branch may be missing on the remote.
git fetch -q --prune --no-tags --no-recurse-submodules origin \
    "+refs/heads/$branch*:refs/remotes/origin/$branch*" "+refs/heads/$base*:refs/remotes/origin/$base*"
options=()
if tip=$(git rev-parse -q --verify "refs/remotes/origin/$branch"); then
    if git merge-base --is-ancestor "$tip" HEAD; then
        :
    elif [[ $tip == "$last_pushed" ]]; then
        options=("--force-with-lease=$branch:$tip")
        say "The branch was rewritten, so its commits replace the ones pushed before."
    else
        merge_remote
    fi
elif ! has_own_commits; then
    refuse invalid "there is nothing to push: the checkout has no changes" "Change something first."
fi
git push -q --set-upstream --recurse-submodules=check "${options[@]}" origin "refs/heads/$branch" ||
    refuse push_rejected "git did not push:" "Fix what it reports, then push again."
printf '::branch %s\n::commit %s\n' "$branch" "$(git rev-parse HEAD)"
