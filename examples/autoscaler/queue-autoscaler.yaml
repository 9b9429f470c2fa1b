# One worker for every 100 waiting jobs. The kubetide worker needs --prometheus-url.
apiVersion: v4
kind: autoscaler
metadata: { name: mailer, namespace: shop }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: mailer }
  minInstance: 1
  maxInstance: 40
  metrics:
    - type: External
      name: backlog
      query: sum(queue_length{queue="mail"})
      target: { type: AverageValue, targetAverageValue: 100 }
