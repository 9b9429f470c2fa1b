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
