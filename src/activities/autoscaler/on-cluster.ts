import { driverRefusal } from '../../domain/autoscaler/bcs.ts';
import { isFailure, KubetideError } from '../../domain/errors.ts';
import { redact } from '../../domain/redact.ts';
import type { ClusterAccess } from '../../kube/autoscaler/targets.ts';
import { activity, type Attempt } from '../support/attempt.ts';
import type { Dependencies } from '../support/dependencies.ts';

/** An activity on the cluster that its input names. An outage is reported without the address that did not answer. */
export function onCluster<Input extends { context: string }, Output>(
  { clusters, settings: limits }: Dependencies,
  work: (access: ClusterAccess, input: Input, attempt: Attempt) => Promise<Output>,
): (input: Input) => Promise<Output> {
  return activity(async (input, call) => {
    const bcsRefusal = (): string | undefined => driverRefusal(limits, clusters.directory(), input.context);
    try {
      const cluster = clusters.get(input.context);
      return await cluster.observe(call.signal, (observer) =>
        work({ cluster, observer, limits, bcsRefusal, call }, input, call),
      );
    } catch (error) {
      if (!isFailure(error, 'Unavailable')) throw error;
      throw new KubetideError(error.type, redact(error.message), { retryable: error.retryable });
    }
  });
}
