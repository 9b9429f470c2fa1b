// Compiles src/ to dist/, and bundles the workflows so that a worker starts without running webpack.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' });
chmodSync('dist/cli/main.js', 0o755);

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('dist/workflows/index.js'),
  logger: new DefaultLogger('ERROR'),
});
// Each running workflow has its own copy of every module, and zod's is megabytes.
if (code.includes('/node_modules/zod/')) throw new Error('A workflow imports zod: check input in a local activity.');
writeFileSync('dist/workflow-bundle.js', code);
