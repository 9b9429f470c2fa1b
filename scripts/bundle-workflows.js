// Bundles the workflows, so that a worker starts without running webpack.
// A worker takes a bundle only from its own SDK version, which is why package.json pins that version.
import { writeFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const SOURCE_MAP = '//# sourceMappingURL=data:application/json;charset=utf-8;base64,';

export async function bundleWorkflows() {
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('dist/workflows/index.js'),
    workflowInterceptorModules: [resolve('dist/workflows/support/interceptors.js')],
    logger: new DefaultLogger('ERROR'),
  });
  // Each running workflow has its own copy of every module, and zod's is megabytes.
  if (code.includes('/node_modules/zod/')) throw new Error('A workflow imports zod: check input in a local activity.');
  if (code.includes('/cel-js/')) throw new Error("A workflow imports CEL: only workers read a kind's entry.");
  writeFileSync('dist/workflow-bundle.js', withLeanSourceMap(code));
}

/** A worker holds several copies of the map. Stack traces need its positions, but not the text of the sources. */
function withLeanSourceMap(code) {
  const start = code.lastIndexOf(SOURCE_MAP) + SOURCE_MAP.length;
  const map = JSON.parse(Buffer.from(code.slice(start), 'base64').toString());
  const lean = { ...map, sourcesContent: undefined, sources: map.sources.map((path) => relative('.', path)) };
  return code.slice(0, start) + Buffer.from(JSON.stringify(lean)).toString('base64');
}
