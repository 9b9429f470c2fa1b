// Bundles KubeConfig without the rest of @kubernetes/client-node, whose index loads every generated API.
import { writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { BUNDLE, licencesOf } from './bundle.js';

export async function bundleKubeConfig() {
  const { metafile } = await build({
    ...BUNDLE,
    entryPoints: ['src/kube/client/library.ts'],
    outfile: 'dist/kube/client/library.js',
    minifyWhitespace: true,
    plugins: [dropUnused],
  });
  writeFileSync('dist/kube/client/LICENSES.txt', licencesOf(metafile));
}

/** The package does not declare that its modules have no side effects, so esbuild would keep them all. */
const dropUnused = {
  name: 'drop-unused',
  setup({ onResolve, resolve }) {
    onResolve({ filter: /./ }, async ({ path, importer, kind, resolveDir }) => {
      if (!/@kubernetes[\\/]client-node/.test(importer)) return undefined;
      return { ...(await resolve(path, { kind, resolveDir })), sideEffects: false };
    });
  },
};
