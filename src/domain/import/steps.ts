import { describeObject, type Draft, type Scaler } from './source.ts';

/**
 * What to do, in an order that strands nothing. A scaler that lowers sizes stops before the policies start, or they
 * would take its zero for the baseline. One that raises sizes stops afterwards, so that there is no dip.
 */
export function stepsFor(drafts: readonly Draft[]): string[] {
  const from = (scaler: Scaler): Draft[] => drafts.filter((draft) => draft.scaler === scaler);
  const steps = [
    drafts.length > 0 && 'Check the calendars and targets: kubetide plan -f FILE',
    ...from('kube-green').map(({ origin }) => `While its workloads are awake, delete ${describeObject(origin)}`),
    from('kube-downscaler').length > 0 &&
      'Stop the downscaler, or take these namespaces from it with its --exclude-namespaces',
    drafts.length > 0 && 'Start the policies: kubetide apply -f FILE',
    from('kube-downscaler').length > 0 &&
      'Remove the downscaler/ annotations, but leave original-replicas: the policies adopt it, and remove it',
    ...from('KEDA').map(({ origin, step }) => `${describeObject(origin)}: ${step}`),
  ];
  return [...new Set(steps.filter((step) => step !== false))];
}
