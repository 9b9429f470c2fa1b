# A Deployment for the autoscaler in web-autoscaler.yaml. It states no replicas, so applying it again keeps the size.
apiVersion: v1
kind: Namespace
metadata: { name: autoscaled }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: autoscaled }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: web
          image: nginx
          resources: { requests: { cpu: 100m } }
