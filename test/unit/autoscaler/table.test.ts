import { expect, test } from 'vitest';
import { autoscalerTable } from '../../../src/cli/autoscaler/render.ts';
import type { LoopStatus } from '../../../src/domain/autoscaler/loop.ts';
import type { Autoscaler } from '../../../src/domain/autoscaler/record.ts';
import { INITIAL_STATUS } from '../../../src/domain/autoscaler/status.ts';

test.each([
  ['none', [], 'Pending'],
  ['Running', [], 'Active'],
  ['none', [{ autoscaler: 'shop/web', code: 'NoTarget' }], 'NoTarget'],
  ['Running', undefined, 'Stopped'],
])('a target whose status is %s, with the blocks %o, is listed as %s', (TargetRefStatus, blocked, state) => {
  const autoscaler = { namespace: 'shop', name: 'web', status: { ...INITIAL_STATUS, TargetRefStatus } } as Autoscaler;
  const [, row] = autoscalerTable([autoscaler], blocked && ({ blocked } as LoopStatus));
  expect(row?.split(/ +/).at(-1)).toBe(state);
});

test.each([
  ['Asleep', 'Asleep', 0, '0'],
  ['Asleep', 'Running', 7, '-'],
  ['NoTarget', 'Running', 7, '-'],
  ['Delayed', 'Running', 7, '7'],
])(
  'beside %s, a saved status of %s and %d is listed with the size %s',
  (code, TargetRefStatus, CurrentInstance, size) => {
    const autoscaler = {
      namespace: 'shop',
      name: 'web',
      status: { ...INITIAL_STATUS, TargetRefStatus, CurrentInstance },
    };
    const [, row] = autoscalerTable([autoscaler], { blocked: [{ autoscaler: 'shop/web', code }] } as LoopStatus);
    expect(row?.split(/ +/).at(-2)).toBe(size);
  },
);
