# shellcheck shell=bash
# Prints one line of the hooks that a commit or push runs, one of hook managers' files, one with the path of the pull
# request template, and then that template.
shopt -s nullglob nocaseglob
hooks=$(git rev-parse --git-path hooks) active=() managed=()
for name in pre-commit prepare-commit-msg commit-msg pre-push; do
    # Husky has a stub for every hook, and the credit hook is Thimble's own.
    [[ -x $hooks/$name && ($hooks != *.husky/_ || -f ${hooks%/_}/$name) ]] &&
        ! grep -qs 'thimble\.credit' "$hooks/$name" && active+=("${hooks%/_}/$name")
done
for file in .pre-commit-config.yaml {,.}lefthook.yml .husky/{pre-commit,commit-msg,pre-push} .githooks/*; do
    [[ ! -f $file || " ${active[*]} " == *" $file "* ]] || managed+=("$file")
done
printf '%s\n' "${active[*]}" "${managed[*]}"
for file in {.github/,.gitea/,,docs/}pull_request_templat[e]{.md,.txt,,/*.md} \
    .gitlab/merge_request_templates/[Dd]efault.md; do
    [[ -f $file ]] && echo "$file" && exec head -c 4000 -- "$file"
done
echo
