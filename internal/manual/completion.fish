# fish completion for agentwatch
function __agentwatch_offers
    set -l partial (commandline -ct)
    agentwatch complete -- (commandline -opc) "$partial" 2>/dev/null | string match -e ''
end
complete -c agentwatch -f -n '__agentwatch_offers >/dev/null' -a '(__agentwatch_offers)'
