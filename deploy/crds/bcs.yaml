# The four kinds in which Tencent BCS keeps its records. A BCS cluster has them already: do not apply this there.
# Elsewhere, autoscalers of Kubernetes workloads need only the first.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: crds.bkbcs.tencent.com
spec:
  group: bkbcs.tencent.com
  scope: Namespaced
  # With the singular "crd", "kubectl get crd" would list these in place of CustomResourceDefinitions.
  names: { kind: Crd, plural: crds, singular: bcscrd }
  versions:
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A BCS custom object. The autoscaler NS/NAME is the Crd NAME in the namespace autoscaler-NS.
          type: object
          properties:
            spec:
              description: The whole record, its status included. Keys are read in any letter case, so none is declared.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Unused.
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deployments.bkbcs.tencent.com
spec:
  group: bkbcs.tencent.com
  scope: Namespaced
  names: { kind: Deployment, plural: deployments, singular: deployment }
  versions:
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A BCS deployment, which names its current application.
          type: object
          properties:
            spec:
              description: The whole record, its status included. Keys are read in any letter case, so none is declared.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Unused.
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.bkbcs.tencent.com
spec:
  group: bkbcs.tencent.com
  scope: Namespaced
  names: { kind: Application, plural: applications, singular: application }
  versions:
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A BCS application, with its status and number of instances.
          type: object
          properties:
            spec:
              description: The whole record, its status included. Keys are read in any letter case, so none is declared.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Unused.
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: taskgroups.bkbcs.tencent.com
spec:
  group: bkbcs.tencent.com
  scope: Namespaced
  names: { kind: TaskGroup, plural: taskgroups, singular: taskgroup }
  versions:
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: One instance of a BCS application, with its containers and its agent.
          type: object
          properties:
            spec:
              description: The whole record, its status included. Keys are read in any letter case, so none is declared.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Unused.
              type: object
              x-kubernetes-preserve-unknown-fields: true
