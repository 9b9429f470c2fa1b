apiVersion: kubetide.dev/v1
kind: Resize
metadata: { name: incident-4711 }
spec:
  targets: [{ kind: HorizontalPodAutoscaler, name: search }]
  min: 4
  for: 2h
  reason: search is slow
