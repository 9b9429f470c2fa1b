# Bind these with a RoleBinding for one namespace. docs/permissions.md says who can do what.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetide-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [kubetide.dev]
    resources: [scalingpolicies, namespacedscalingpolicies, resizes, wakes]
    verbs: [get, list, watch]
---
# It leaves out ScalingPolicy, which reaches every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetide-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [kubetide.dev]
    resources: [namespacedscalingpolicies, resizes, wakes]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetide-wake
rules:
  - apiGroups: [kubetide.dev]
    resources: [wakes]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetide-approve
rules:
  - apiGroups: [kubetide.dev]
    resources: [resizes]
    verbs: [get, list, watch, patch, approve]
---
# What a worker needs in order to follow the resources, beside its rights to workloads. Bind it with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetide-controller
rules:
  - apiGroups: [kubetide.dev]
    resources: [scalingpolicies, namespacedscalingpolicies, resizes, wakes]
    verbs: [get, list, watch]
  - apiGroups: [kubetide.dev]
    resources: [scalingpolicies/status, namespacedscalingpolicies/status, resizes/status, wakes/status]
    verbs: [patch]
  # To clean up finished ones.
  - apiGroups: [kubetide.dev]
    resources: [resizes, wakes]
    verbs: [delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [kubetide]
    verbs: [get, list, watch]
  # For holidays. Only the ConfigMaps that a policy names are read in full.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
