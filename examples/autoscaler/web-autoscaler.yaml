# Keeps the pods of web.yaml at half of the CPU that they request. The delays are short, to be watched.
apiVersion: v4
kind: autoscaler
metadata: { name: web, namespace: autoscaled }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
  minInstance: 1
  maxInstance: 8
  metrics:
    - type: Resource
      name: cpu
      target: { type: AverageUtilization, averageUtilization: 50 }
  behavior: { scaleUpDelay: 5s, scaleDownDelay: 15s }
