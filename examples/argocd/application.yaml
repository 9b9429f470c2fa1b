# An application whose folder holds both workloads and their policies. Argo CD leaves the sizes to kubetide.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: { name: shop, namespace: argocd }
spec:
  project: default
  source: { repoURL: https://git.example.com/shop.git, path: deploy, targetRevision: main }
  destination: { server: https://kubernetes.default.svc, namespace: shop }
  syncPolicy:
    automated: { prune: true, selfHeal: true }
    syncOptions: [RespectIgnoreDifferences=true]
  ignoreDifferences:
    - { group: apps, kind: Deployment, jsonPointers: [/spec/replicas] }
    - { group: apps, kind: StatefulSet, jsonPointers: [/spec/replicas] }
    - { group: autoscaling, kind: HorizontalPodAutoscaler, jsonPointers: [/spec/minReplicas, /spec/maxReplicas] }
    - { group: batch, kind: CronJob, jsonPointers: [/spec/suspend] }
    - { group: keda.sh, kind: ScaledObject, jsonPointers: [/spec/minReplicaCount, /spec/maxReplicaCount] }
