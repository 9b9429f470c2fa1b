import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** An API key or a profile for another Temporal would be sent to this one, and turn on TLS. */
const FORGET_TEMPORAL = String.raw`unset TEMPORAL_PROFILE $(env | sed -n 's/^\(TEMPORAL_[A-Za-z0-9_]*\)=.*/\1/p')`;

/** Writes a file to `source`, which sets `env` and puts `kubetide` and the given programs on the PATH. */
export function writeShellSetUp(folder: string, env: Record<string, string>, programs: Record<string, string>): string {
  const bin = join(folder, 'bin');
  mkdirSync(bin);
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(bin, name));
  writeFileSync(
    join(bin, 'kubetide'),
    `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(process.argv[1] ?? '')} "$@"\n`,
  );
  chmodSync(join(bin, 'kubetide'), 0o755);

  const path = join(folder, 'env');
  const exports = Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}\n`);
  writeFileSync(path, `${FORGET_TEMPORAL}\n${exports.join('')}export PATH=${quote(bin)}:"$PATH"\n`);
  return path;
}

function quote(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
