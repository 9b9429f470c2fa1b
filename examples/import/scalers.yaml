# One of each kind that "kubetide import -f examples/import/scalers.yaml" reads, cut down to the fields that matter.
apiVersion: v1
kind: Namespace
metadata:
  name: staging
  annotations:
    downscaler/uptime: Mon-Fri 07:30-20:30 Europe/Berlin
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: checkout
  namespace: shop
spec:
  scaleTargetRef:
    name: checkout
  minReplicaCount: 0
  maxReplicaCount: 50
  triggers:
    - type: cron
      name: lunch
      metadata:
        timezone: Europe/Berlin
        start: 30 11 * * 1-5
        end: 0 14 * * 1-5
        desiredReplicas: '40'
    - type: rabbitmq
      metadata:
        queueName: orders
---
apiVersion: kube-green.com/v1alpha1
kind: SleepInfo
metadata:
  name: nights
  namespace: preview
spec:
  weekdays: '1-5'
  sleepAt: '20:00'
  wakeUpAt: '08:00'
  timeZone: Europe/Rome
  excludeRef:
    - matchLabels:
        tier: gateway
