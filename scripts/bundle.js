// What the esbuild bundles have in common.
import { readdirSync, readFileSync } from 'node:fs';

export const BUNDLE = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // CommonJS packages require Node's modules.
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  legalComments: 'none',
  metafile: true,
};

/** The notices of the packages whose code is in a bundle. */
export function licencesOf({ outputs }) {
  const inputs = Object.values(outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].map((folder) => {
    const { name, version, license, author } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    if (!file && !license) throw new Error(`${name} names no licence, so it cannot be bundled.`);
    const notice = file ? readFileSync(`${folder}/${file}`, 'utf8').trim() : `${license} licence, by ${author}`;
    return `${name} ${version}\n\n${notice}\n`;
  });
  return ['The bundled files in this folder contain these packages.\n', ...notices].join(`\n${'-'.repeat(80)}\n\n`);
}
