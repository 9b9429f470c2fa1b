# A team's own policy. It scales the Deployments and StatefulSets of the namespace that it is applied in.
apiVersion: kubetide.dev/v1
kind: NamespacedScalingPolicy
metadata: { name: office-hours }
spec:
  timeZone: Europe/Berlin
  windows:
    - { name: nights, outside: Mon-Fri 07:30-20:00, atMost: 0 }
  except: { configMap: { name: holidays } }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: holidays }
data:
  dates: |
    2027-01-01
    2027-03-29 # Easter Monday
