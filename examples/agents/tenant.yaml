# One pod for each tenant:
#   kubectl apply -f examples/agents/tenant.yaml
#   kubetide agents set tenant -f examples/agents/tenants.txt
#   kubetide agents status tenant
apiVersion: v1
kind: PodTemplate
metadata:
  name: tenant
  labels:
    perper.obecto.com/agent: tenant
template:
  metadata:
    labels:
      app: tenant
  spec:
    containers:
      - name: agent
        image: busybox:1.37
        command: [sh, -c, 'echo "serving $X_PERPER_INSTANCE"; exec sleep infinity']
        resources:
          requests: { cpu: 10m, memory: 16Mi }
    terminationGracePeriodSeconds: 1
