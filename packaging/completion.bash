# Bash completion for owld and owlctl. Commands and options are read from their --help.

_owld_complete() {
    local program=$1 current=$2 previous=$3 word command='' words
    local commands
    commands=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]] && command=$word
    done

    case $previous in
    --config | --socket | --file | --compare)
        compopt -o default 2>/dev/null
        return
        ;;
    --state-dir)
        compopt -o dirnames 2>/dev/null
        return
        ;;
    --device | --set | --nodes | --iterations | --seconds | --shape | --proof-power) return ;;
    --memory | --gpu | --since | --until | --last | --for) return ;;
    --jobs) words='auto' ;;
    --by) words='day month card kind' ;;
    --kind) words='tf pm1 ecm prp ll cert' ;;
    --identity) words='keep drop' ;;
    --transform) words='fp64 integer' ;;
    *)
        if [[ -z $command && $current != -* ]]; then
            words=$commands
        elif [[ $command == verify && $current != -* ]]; then
            compopt -o default 2>/dev/null
            return
        elif [[ ($command == import || $command == export) && $current != -* ]]; then
            compopt -o dirnames 2>/dev/null
            return
        else
            words=$("$program" ${command:+"$command"} --help | sed -n 's/^  \(--[a-z0-9-]*\).*/\1/p')
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _owld_complete owld owlctl
