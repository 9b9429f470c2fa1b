// Temporal can break off the call that starts a change, although the change goes ahead.
import { InterceptingCall, Metadata, status } from '@grpc/grpc-js';
import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { Kubetide } from '../../../src/client/kubetide.ts';
import { useInstall } from '../../support/install.ts';
import { deployment } from '../../support/manifests.ts';
import { admin, newNamespace, sandbox } from '../../support/sandbox.ts';

const install = useInstall();

/** Lets each update-with-start through, and then reports that it ran out of time. */
const givingUp = (options, nextCall) =>
  new InterceptingCall(nextCall(options), {
    start: (metadata, _listener, next) =>
      next(metadata, {
        onReceiveStatus: (received, pass) =>
          pass(
            options.method_definition.path.endsWith('/ExecuteMultiOperation')
              ? { code: status.DEADLINE_EXCEEDED, details: 'context deadline exceeded', metadata: new Metadata() }
              : received,
          ),
      }),
  });

test('the caller still hears what became of the change', async () => {
  const connection = await Connection.connect({ address: sandbox.temporal.address, interceptors: [givingUp] });
  onTestFinished(() => connection.close());
  const { changes } = new Kubetide(new Client({ connection, namespace: install.env.TEMPORAL_NAMESPACE }));
  const namespace = await newNamespace();
  await admin.create(deployment({ namespace, name: 'web', replicas: 1 }));
  const web = { namespace, kind: 'Deployment', name: 'web' };

  expect(await changes.scaleTarget({ ...web, replicas: 2 })).toMatchObject({ holdId: null, counts: { changed: 1 } });
  const { holdId, targets } = await changes.scaleTarget({ ...web, replicas: 3, for: '1h' });
  expect(targets).toMatchObject([{ before: { replicas: 2 }, after: { replicas: 3 } }]);
  await changes.revert(holdId);
  await expect(changes.scaleTarget({ ...web, replicas: 1e6 })).rejects.toMatchObject({ type: 'LimitExceeded' });
});
