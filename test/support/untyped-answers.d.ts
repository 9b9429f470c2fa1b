// What workflows take and answer, although the package exports no type for it.
import type { Operation, RequestOf, ResultOf } from '../../dist/workflows/autoscaler/store.js';

export type { SweepStatus } from '../../dist/domain/holds/sweep.js';

export type AutoscalerStore = { [Name in Operation]: (request: RequestOf<Name>) => ResultOf<Name> };
