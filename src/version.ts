import { readFileSync } from 'node:fs';

const manifest: unknown = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));

export const VERSION: string =
  manifest instanceof Object && 'version' in manifest ? String(manifest.version) : 'unknown';
