// How Prometheus is reached. The server is a stand-in that answers every query with 1.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Prometheus } from '../../../src/adapters/prometheus/prometheus.ts';
import { serve } from '../../support/bcs.ts';
import { createChain } from '../../support/intermediate-ca.ts';
import { folderWith } from '../../support/policy-files.ts';

const ONE = JSON.stringify({ status: 'success', data: { resultType: 'scalar', result: [0, '1'] } });
const file = (content: string) => join(folderWith({ file: content }), 'file');

async function ask(settings: object, tls?: object) {
  let headers;
  const server = await serve((request, response) => {
    ({ headers } = request);
    response.end(ONE);
  }, tls);
  onTestFinished(() => server.close());
  const { value } = await new Prometheus({ prometheusUrl: server.url, ...settings }).ask('up');
  return { value, headers };
}

test('extra headers go with each query, from a file as people save it', async () => {
  const text = '\ufeff# Mimir\r\nX-Scope-OrgID: team-a|team-b \r\n\r\n  X-Key:a:b\r\ncontent-type: text/plain\r\n';
  const { headers } = await ask({ prometheusHeadersFile: file(text), prometheusTokenFile: file('token\n') });
  expect(headers).toMatchObject({
    'x-scope-orgid': 'team-a|team-b',
    'x-key': 'a:b',
    authorization: 'Bearer token',
    'content-type': 'application/x-www-form-urlencoded',
  });
});

test.each(['secret', 'X-Key=secret', 'X Key: secret', 'X-Key: “secret”'])(
  'the line %s is refused, and not quoted',
  (line) =>
    expect(ask({ prometheusHeadersFile: file(`\nA: b\n${line}`) })).rejects.toThrow(
      /^line 3 of the headers file for Prometheus is not "Name: value" in ASCII$/,
    ),
);

test('an intermediate authority is trusted without its root, and no other is', async () => {
  const [chain, other] = await Promise.all([createChain(), createChain()]);
  expect(await ask({ prometheusCaFile: file(chain.intermediate) }, chain.server)).toMatchObject({ value: 1 });
  await expect(ask({ prometheusCaFile: file(other.intermediate) }, chain.server)).rejects.toThrow('cannot be reached');
});
