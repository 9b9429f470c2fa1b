import { expect, test, vi } from 'vitest';
import { scheduleOptionsSchema } from '../../../src/domain/schedules/options.ts';
import { settingsSchema } from '../../../src/domain/settings.ts';
import { ScheduleController } from '../../../src/kube/schedules/controller.ts';
import { SCHEDULE_VIEWS } from '../../../src/kube/schedules/views.ts';
import { entry, schedule } from '../../support/schedules.ts';

test('an attempt that Temporal has given up on keeps no write from the one that follows it', async () => {
  const view = SCHEDULE_VIEWS.ClusterScalingSchedule;
  const manifest = schedule(undefined, 'lunch', [entry(5)]);
  const lunch = view.project({ ...manifest, metadata: { name: 'lunch', uid: 'u', resourceVersion: '1' } });
  const observer = { listClusterScoped: async (asked) => (asked === view ? [lunch] : []) };
  const hang = (_address, _patch, { signal }) =>
    new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const patch = vi.fn(async () => ({})).mockImplementationOnce(hang);
  const cluster = { scopes: () => [undefined], observe: (_signal, work) => work(observer), api: { patch } };
  const controller = new ScheduleController(cluster, scheduleOptionsSchema.parse({}), settingsSchema.parse({}));

  const first = new AbortController();
  const givenUp = controller.nextReport(undefined, { signal: first.signal });
  await vi.waitFor(() => expect(patch).toHaveBeenCalled());
  const { changes } = await controller.nextReport(undefined, { signal: new AbortController().signal });
  first.abort();
  await expect(givenUp).rejects.toBe(first.signal.reason);
  expect(changes).toEqual([{ subject: 'ClusterScalingSchedule lunch', message: 'became active' }]);
});
