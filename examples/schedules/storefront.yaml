# One pod serves 100 requests a second, so the schedule asks for 6 pods by day and 3 at night.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: default
spec:
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront }
    spec:
      containers:
        - name: web
          image: nginx:1.27
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: storefront
  namespace: default
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: storefront }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: Object
      object:
        describedObject: { apiVersion: zalando.org/v1, kind: ScalingSchedule, name: traffic }
        metric: { name: traffic }
        target: { type: AverageValue, averageValue: '100' }
