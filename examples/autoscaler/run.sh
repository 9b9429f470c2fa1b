#!/bin/sh
# Scales a Deployment up and down under a changing CPU load. It needs the variables that "kubetide dev" prints.
set -eu
here=$(dirname "$0")
kubetide() { node "$here/../../dist/cli/main.js" "$@"; }

# In the sandbox, each pod uses the CPU that its namespace states.
load() {
  printf '\nEach pod now uses %s of its 100m; waiting for a size of %s.\n' "$1" "$2"
  kubectl annotate namespace autoscaled "sandbox.kubetide.dev/cpu=$1" --overwrite >/dev/null
  kubectl wait deployment/web -n autoscaled --for "jsonpath={.spec.replicas}=$2" --timeout 90s >/dev/null
  kubetide autoscaler explain web -n autoscaled
}

if ! kubectl config current-context | grep -qx sandbox; then
  echo 'This is for the sandbox: run "kubetide dev", and set the variables that it prints.' >&2
  exit 2
fi
kubectl apply -f "$here/../../deploy/crds/bcs.yaml" -f "$here/web.yaml"
kubectl wait --for condition=Established customresourcedefinition/crds.bkbcs.tencent.com
kubetide autoscaler start --interval 1s --sample-interval 2s --save-interval 5s
kubetide autoscaler apply -f "$here/web-autoscaler.yaml"
load 200m 8
load 5m 1
