import { Argument, type Command } from '@commander-js/extra-typings';
import { examples } from './support/options.ts';

// Each asks `kubetide __complete WORD...`, which prints a candidate and its description on each line.
const SCRIPTS = {
  bash: `_kubetide() {
  local word description
  COMPREPLY=()
  while IFS=$'\\t' read -r word description; do
    COMPREPLY+=("$word")
  done < <(kubetide __complete "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _kubetide kubetide`,

  zsh: `#compdef kubetide
_kubetide() {
  local word description
  local -a candidates
  kubetide __complete "\${(@)words[2,CURRENT]}" 2>/dev/null | while IFS=$'\\t' read -r word description; do
    candidates+=("\${word//:/\\\\:}\${description:+:$description}")
  done
  if (( $#candidates )); then _describe kubetide candidates; else _files; fi
}
if [[ $funcstack[1] == _kubetide ]]; then _kubetide; else compdef _kubetide kubetide; fi`,

  fish: `function __kubetide_complete
    set -l typed (commandline -ct)
    set -l words (commandline -opc)
    set -l candidates (kubetide __complete $words[2..] "$typed" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\\n' $candidates
    else
        __fish_complete_path "$typed"
    end
end
complete -c kubetide -f -a '(__kubetide_complete)'`,
};

export function define(command: Command): void {
  command
    .addArgument(new Argument('<shell>', 'the shell to print the script for').choices(['bash', 'zsh', 'fish'] as const))
    .addHelpText(
      'after',
      examples(
        'kubetide completion bash > ~/.local/share/bash-completion/completions/kubetide',
        'kubetide completion zsh > "${fpath[1]}/_kubetide"',
        'kubetide completion fish > ~/.config/fish/completions/kubetide.fish',
      ),
    )
    .action((shell) => console.log(SCRIPTS[shell]));
}
