# bash completion for agentwatch
_agentwatch() {
  mapfile -t COMPREPLY < <(agentwatch complete -- "${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null | cut -f1)
}
complete -o bashdefault -o default -F _agentwatch agentwatch
