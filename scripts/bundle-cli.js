// Bundles the command into dist/cli/. Node takes longer to find and load a few hundred small modules than to run them.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { build } from 'esbuild';
import { BUNDLE, licencesOf } from './bundle.js';

/** Pure JavaScript, permissively licensed, and on the path of quick commands. The rest loads from node_modules. */
const INLINED = new Set([
  '@commander-js/extra-typings',
  'cli-table3',
  'commander',
  'croner',
  'fastest-levenshtein',
  'get-stream',
  'lru-cache',
  'p-limit',
  'picocolors',
  'yaml',
  'zod',
]);

export async function bundleCli() {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const { metafile } = await build({
    ...BUNDLE,
    entryPoints: ['src/cli/main.ts'],
    outdir: 'dist/cli',
    splitting: true,
    external: Object.keys(dependencies).filter((name) => !INLINED.has(name)),
    plugins: [keepModuleUrls, shareKubeConfig],
  });
  chmodSync('dist/cli/main.js', 0o755);
  writeFileSync('dist/cli/LICENSES.txt', licencesOf(metafile));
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

/** The command uses the library's bundle of `KubeConfig`. */
const shareKubeConfig = {
  name: 'share-kube-config',
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/library\.ts$/ }, () => ({ path: '../kube/client/library.js', external: true }));
  },
};
