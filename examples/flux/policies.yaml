# Applies a folder of policies. It is Ready once their sizes are written, and fails as soon as one is Stalled.
# Workloads that a Kustomization applies must leave `replicas` out, or Flux puts it back.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: policies, namespace: shop }
spec:
  interval: 10m
  sourceRef: { kind: GitRepository, name: shop }
  path: ./policies
  targetNamespace: shop
  prune: true
  wait: true
  timeout: 2m
