// Bundles the command into dist/cli/. Node takes longer to find and load a few hundred small modules than to run them.
import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { build } from 'esbuild';

/** Pure JavaScript, permissively licensed, and on the path of quick commands. The rest loads from node_modules. */
const INLINED = new Set([
  '@commander-js/extra-typings',
  'cli-table3',
  'commander',
  'croner',
  'fastest-levenshtein',
  'lru-cache',
  'p-limit',
  'picocolors',
  'yaml',
  'zod',
]);

export async function bundleCli() {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const { metafile } = await build({
    entryPoints: ['src/cli/main.ts'],
    outdir: 'dist/cli',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    external: Object.keys(dependencies).filter((name) => !INLINED.has(name)),
    // The CommonJS packages among them require Node's modules.
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    plugins: [keepModuleUrls],
    legalComments: 'none',
    metafile: true,
  });
  chmodSync('dist/cli/main.js', 0o755);
  writeFileSync('dist/cli/LICENSES.txt', licencesOf(Object.keys(metafile.inputs)));
}

/** Gives each of our modules the `import.meta.url` that it has unbundled, so that its relative paths hold. */
const keepModuleUrls = {
  name: 'keep-module-urls',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const unbundled = `../${relative('src', path).replaceAll(sep, '/').replace(/\.ts$/, '.js')}`;
      const url = `new URL(${JSON.stringify(unbundled)}, import.meta.url).href`;
      return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', url), loader: 'ts' };
    });
  },
};

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].map((folder) => {
    const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    if (file === undefined) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
    return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, 'utf8').trim()}\n`;
  });
  return ['The files in this folder contain these packages.\n', ...notices].join(`\n${'-'.repeat(80)}\n\n`);
}
