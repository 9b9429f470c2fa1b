import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';

const FOLDER = new URL('../fixtures/histories/', import.meta.url);
const options = {
  workflowBundle: { codePath: fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url)) },
};
const recorded = (existsSync(FOLDER) ? readdirSync(FOLDER) : []).map((file) => ({
  file,
  ...JSON.parse(readFileSync(new URL(file, FOLDER), 'utf8')),
}));

Runtime.install({ logger: new DefaultLogger('ERROR') });

test('every recorded history replays', async () => {
  const outcomes = [];
  for await (const { error } of Worker.runReplayHistories(options, recorded))
    outcomes.push(error?.message ?? 'replayed');
  expect(outcomes.map((outcome, index) => [recorded[index].file, outcome])).toEqual(
    recorded.map(({ file }) => [file, 'replayed']),
  );
});
