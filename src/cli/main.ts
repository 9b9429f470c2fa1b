#!/usr/bin/env node
import { CommanderError } from '@commander-js/extra-typings';
import { EXIT, reportError } from './support/exit.ts';
import { buildProgram } from './program.ts';

// A reader such as `head` may close the pipe early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  const words = process.argv.slice(2);
  if (words[0] === '__complete') {
    const { complete } = await import('./complete.ts');
    for (const { word, description } of await complete(words.slice(1))) console.log(`${word}\t${description}`);
  } else {
    await (await buildProgram(words)).parseAsync();
  }
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  else process.exitCode = reportError(error);
}
