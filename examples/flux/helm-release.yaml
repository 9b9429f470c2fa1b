# A release whose drift detection leaves the sizes to kubetide.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: shop, namespace: shop }
spec:
  interval: 10m
  chart:
    spec: { chart: ./chart, sourceRef: { kind: GitRepository, name: shop } }
  driftDetection:
    mode: enabled
    ignore:
      - { target: { kind: Deployment }, paths: [/spec/replicas] }
      - { target: { kind: StatefulSet }, paths: [/spec/replicas] }
      - { target: { kind: HorizontalPodAutoscaler }, paths: [/spec/minReplicas, /spec/maxReplicas] }
      - { target: { kind: CronJob }, paths: [/spec/suspend] }
      - { target: { kind: ScaledObject }, paths: [/spec/minReplicaCount, /spec/maxReplicaCount] }
