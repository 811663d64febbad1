# In ~/.bashrc: eval "$(anchorline completion bash)"
_anchorline() {
    local candidate
    COMPREPLY=()
    while IFS= read -r candidate; do
        COMPREPLY+=("$candidate")
    done < <(COMP_WORDBREAKS=$COMP_WORDBREAKS command anchorline completion bash --line "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _anchorline anchorline
