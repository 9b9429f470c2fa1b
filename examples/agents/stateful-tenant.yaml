# A pod for each tenant, with an address and a volume of its own:
#   kubectl apply -f examples/agents/stateful-tenant.yaml
#   kubetide agents add database acme --env PLAN=gold --wait
#   kubetide agents status database
apiVersion: v1
kind: PodTemplate
metadata:
  name: database
  labels:
    perper.obecto.com/agent: database
  annotations:
    # Each tenant's claim for this volume outlives its pod.
    kubetide.dev/keep-volumes: data
template:
  spec:
    subdomain: databases
    containers:
      - name: agent
        image: busybox:1.37
        command: [sh, -c, 'echo "$X_PERPER_INSTANCE has the plan $PLAN" >> /data/log; exec sleep infinity']
        env: [{ name: PLAN, value: free }]
        volumeMounts: [{ name: data, mountPath: /data }]
    volumes:
      - name: data
        ephemeral:
          volumeClaimTemplate:
            spec:
              accessModes: [ReadWriteOnce]
              resources: { requests: { storage: 1Gi } }
    terminationGracePeriodSeconds: 1
---
# It puts each pod into the cluster's DNS, as TENANT.databases.NAMESPACE.svc.
apiVersion: v1
kind: Service
metadata:
  name: databases
spec:
  clusterIP: None
  selector:
    perper.obecto.com/agent: database
