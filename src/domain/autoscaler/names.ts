export interface AutoscalerName {
  namespace: string;
  name: string;
}

/** `shop/web` */
export function keyOf({ namespace, name }: AutoscalerName): string {
  return `${namespace}/${name}`;
}

export function autoscalerWorkflowId(context: string): string {
  return `autoscaler/${context}`;
}

/** Begins the id of each workflow that only reads autoscalers, so that `history` need not open it. */
export const READ_WORKFLOW_PREFIX = 'autoscaler-read';
