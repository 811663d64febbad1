# In ~/.config/fish/config.fish: anchorline completion fish | source
function __anchorline_candidates
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    command anchorline completion fish --line "$line" 2>/dev/null | string match --entire --regex .
    or __fish_complete_path (commandline --current-token --cut-at-cursor)
end
complete --command anchorline --no-files --arguments '(__anchorline_candidates)'
