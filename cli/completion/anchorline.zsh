#compdef anchorline
# In ~/.zshrc, after compinit: eval "$(anchorline completion zsh)"
_anchorline() {
    local -a candidates
    candidates=(${(f)"$(command anchorline completion zsh --line "${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)"})
    _describe anchorline candidates || { compset -P 1 '--*='; _files }
}
if [[ $funcstack[1] == _anchorline ]]; then
    _anchorline
else
    compdef _anchorline anchorline
fi
