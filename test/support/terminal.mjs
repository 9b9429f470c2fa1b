// Preloaded into the command, this has it take its pipes for a terminal, so that a test can answer its questions.
process.stdin.isTTY = true;
process.stderr.isTTY = true;
