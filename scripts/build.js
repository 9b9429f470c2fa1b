// Builds dist/: the library as tsc compiles it, and bundles of the command, the workflows and KubeConfig.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { bundleCli } from './bundle-cli.js';
import { bundleKubeConfig } from './bundle-kube-config.js';
import { bundleWorkflows } from './bundle-workflows.js';

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
// Only the command uses these, and its bundle holds them.
for (const folder of ['cli', 'sandbox', 'servers']) rmSync(`dist/${folder}`, { recursive: true });
await Promise.all([bundleCli(), bundleKubeConfig(), bundleWorkflows()]);
// The chart links to the CRDs and the alert rules, and a package cannot hold links.
await cp('deploy/helm/kubetide', 'dist/chart', { recursive: true, dereference: true });
