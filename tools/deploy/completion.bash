# shellcheck shell=bash
# Completes the subcommands and flags that the program's own --help lists; otherwise, file names.
_snowgun() {
  local word command=("${COMP_WORDS[0]}") current=${COMP_WORDS[COMP_CWORD]} choices
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -* ]] && break
    command+=("$word")
  done
  case ${COMP_WORDS[COMP_CWORD - 1]}:$current in
    --format:* | --as:*)
      choices='decimal hex base62 binary uuid1 uuid4 uuid6 uuid7 uuid8 uuid base64 ulid ksuid typeid' ;;
    --layout:*) choices='snowflake twitter discord instagram sonyflake mastodon baidu compact js53' ;;
    --byte-order:*) choices='rfc dotnet mysql' ;;
    *:-*) choices=$("${command[@]}" --help 2>/dev/null | grep -oP '^  (-\w,)?\K--[\w-]+') ;;
    *) choices=$("${command[@]}" --help 2>/dev/null | sed -n '/^Subcommands:/,/^$/s/^  \(\w\+\).*/\1/p') ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _snowgun snowgun snowgund snowgun-gateway snowgun-bench
