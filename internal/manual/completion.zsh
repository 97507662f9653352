#compdef agentwatch
_agentwatch() {
  local -a offers=(${(f)"$(agentwatch complete -- "${(@)words[1,CURRENT]}" 2>/dev/null)"})
  offers=(${${offers%$'\t'}/$'\t'/:})
  _describe agentwatch offers || _files
}
# The file is either loaded from fpath, to complete a word, or sourced.
if [[ $funcstack[1] == _agentwatch ]]; then _agentwatch; else compdef _agentwatch agentwatch; fi
